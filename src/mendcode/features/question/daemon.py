from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Question, Registry, Tool, ToolResult


class QuestionArguments(Arguments):
    question: str = Field(min_length=1)
    options: list[str] = Field([], max_length=10, description="Likely answers; the user may also write their own")


def register(registry: Registry) -> None:
    about = "Ask the user a question and wait for the answer. Use it only for a choice that is theirs to make."
    registry.tool(Tool("question", about, QuestionArguments, _ask, lambda arguments: arguments.question))


async def _ask(context: Context, arguments: QuestionArguments) -> ToolResult:
    answer = await context.ask(Question(arguments.question, arguments.options))
    if answer is not None:
        return ToolResult(f"The user answered: {answer}", details={"brief": answer})
    why = "Nobody can answer in this headless run" if context.headless else "The user chose not to answer"
    return ToolResult(f"{why}. Make the safest reasonable choice, and say which you made.", details={"brief": why})
