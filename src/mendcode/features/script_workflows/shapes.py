"""What a workflow's header and its calls may hold."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mendcode.system.errors import UsageError, suggestion
from mendcode.system.text import one_line

Words = Annotated[str, Field(pattern=r"\S", max_length=1 << 20)]
Short = Annotated[str, Field(pattern=r"\S", max_length=200)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w./ -]{0,99}$")]
Limit = Annotated[float, Field(gt=0, lt=1e15)]
Command = Annotated[str, Field(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$", max_length=100_000)]
_PATTERNS = {r"\S": "it is empty", r"^[A-Za-z0-9][\w./ -]{0,99}$": "a name has letters, digits, spaces and . / _ -"}


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True, allow_inf_nan=False)


class Choices(Shape):
    engine: Short | None = None
    model: Short | None = None
    effort: Short | None = None

    def chosen(self) -> dict[str, str]:
        return {name: value for name in Choices.model_fields if (value := getattr(self, name))}


class Budget(Shape):
    agents: Annotated[int, Field(gt=0, lt=10**15)] | None = None
    tokens: Limit | None = None
    usd: Limit | None = None
    minutes: Limit | None = None


class Contract(Choices):
    checks: Annotated[list[Command], Field(max_length=20)] = []
    criteria: Annotated[list[Words], Field(max_length=20)] = []
    repairs: Annotated[int, Field(ge=0, le=10)] = 0


class Argument(Shape):
    description: str = ""
    default: Any = None


class Meta(Choices):
    name: Short | None = None
    description: Annotated[str, Field(max_length=4000)] = ""
    phases: Annotated[list[Short], Field(max_length=100)] = []
    args: dict[str, Argument] | None = None
    budget: Budget | None = None
    contract: Contract | None = None


class AgentOptions(Choices):
    label: str = ""
    instructions: str = ""
    answer_schema: Annotated[dict[str, Any] | None, Field(alias="schema")] = None
    write: bool | None = None
    worktree: Name | bool = False

    @property
    def may_write(self) -> bool:
        return bool(self.worktree) if self.write is None else self.write


class AgentCall(AgentOptions):
    prompt: Words


class CheckCall(Shape):
    command: Command | Annotated[list[Annotated[str, Field(pattern=r"^[^\x00]*$")]], Field(min_length=1)]
    label: str = ""
    worktree: Name | None = None
    seconds: Annotated[float, Field(gt=0, le=86400)] | None = None
    required: bool = False


class AskCall(Shape):
    text: Annotated[str, Field(pattern=r"\S", max_length=4000)]
    detail: str = ""
    options: Annotated[list[Short], Field(max_length=20)] = []


class MergeCall(Shape):
    worktrees: list[Name] | None = None
    apply: bool = False


class MemoCall(Shape):
    name: str
    value: Any = None
    is_pure: Annotated[bool, Field(alias="isPure")] = False


class SleepCall(Shape):
    milliseconds: Annotated[float, Field(le=366 * 86_400_000)]


S = TypeVar("S", bound=Shape)


def checked(shape: type[S], given: Any, subject: str) -> S:
    """Raises `UsageError`, naming the first thing that is wrong."""
    try:
        return shape.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    # Of a union, pydantic names the member too.
    path = [str(each) for each in error["loc"] if not str(each).startswith(("constrained-", "list[", "bool"))]
    where = one_line(".".join(path), 100)
    if error["type"] == "extra_forbidden":
        known = field_names(Budget if "budget" in path[:-1] else Contract if "contract" in path[:-1] else shape)
        known = field_names(Argument) if "args" in path[:-1] else known
        advice = suggestion(path[-1], known) or f" There are: {', '.join(known)}."
        raise UsageError(f"{subject} has no `{where}`.{advice}")
    if error["type"] == "string_pattern_mismatch":
        problem = _PATTERNS.get(error["ctx"]["pattern"], "it is empty, or holds a NUL")
    else:
        problem = (
            "it should be an object"
            if error["type"] in ("model_type", "dict_type")
            else error["msg"].replace("Input", "it")
        )
    raise UsageError(f"{subject}{f', `{where}`' * bool(where)}: {problem[0].lower()}{problem[1:]}.")


def field_names(shape: type[Shape]) -> list[str]:
    return [field.alias or name for name, field in shape.model_fields.items()]
