# ruff: noqa: RUF012

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("sharing", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="link",
            name="table",
            field=models.JSONField(
                default=list, help_text="The columns that it shows, fixed likewise."
            ),
        ),
    ]
