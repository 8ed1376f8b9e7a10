"""Settings that take one of a few words."""

from enum import StrEnum

from picket_tfx.core.errors import InputError


def check_choice[Choice: StrEnum](name: str, value: str, choices: type[Choice]) -> Choice:
    """The member of `choices` that `value` spells, or an error about the setting `name`."""
    try:
        return choices(value)
    except ValueError:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.") from None
