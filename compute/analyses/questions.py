"""The settings that the statistics of an atlas have in common."""

from typing import Literal

from compute.preparation.settings import MachineSettings, setting


class StatisticsSettings(MachineSettings):
    device: Literal["auto", "cpu", "gpu"] = setting(
        "auto", "Device", "Statistics are quick, and always use the CPU.", advanced=True
    )


class RelatedSettings(StatisticsSettings):
    related: str | None = setting(
        None,
        "Related specimens",
        "A column that gives one value to specimens of the same animal or family, or none. By "
        "default one named like animal or patient, if its values repeat.",
        picks="column",
    )


class PermutationSettings(RelatedSettings):
    permutations: int = setting(
        1000,
        "Permutations",
        "The smallest p-value is one over this number plus one.",
        advanced=True,
        ge=19,
        le=20_000,
    )


class GroupSettings(PermutationSettings):
    by: str = setting(
        "group", "Groups", "The column that names each subject's group.", picks="column"
    )
    groups: list[str] = setting(
        [],
        "Only these groups",
        "The groups to use; all by default.",
        advanced=True,
        picks="value:by",
    )


class CovariateSettings(PermutationSettings):
    adjust: list[str] = setting(
        [],
        "Adjust for",
        "Columns, or size, whose effect on shape is taken out first.",
        picks="column",
    )
    categorical: list[str] = setting(
        [],
        "Numbers that are categories",
        "Of the columns adjusted for, those whose numbers are only codes, such as a site's.",
        advanced=True,
        picks="column",
    )
