# ruff: noqa: RUF012

from django.apps.registry import Apps
from django.db import migrations, models


def forget_the_default(apps: Apps, _editor: object) -> None:
    apps.get_model("studies", "Study").objects.filter(labels=False).update(labels=None)


class Migration(migrations.Migration):
    dependencies = [("studies", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="study",
            name="labels",
            field=models.BooleanField(
                help_text="Its volumes hold labels. Null: as they look.", null=True
            ),
        ),
        migrations.RunPython(forget_the_default),
    ]
