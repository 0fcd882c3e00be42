"""From tree-sitter's tree to a `Script`. Only listed node types pass, and every character must be accounted for."""

import re
from collections.abc import Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from mendcode.daemon.commands.lexer import WORD_ENDS, Lexer
from mendcode.daemon.commands.syntax import (
    Block,
    Budget,
    Piece,
    Pipeline,
    Redirect,
    Script,
    Simple,
    Statement,
    Unreadable,
    Word,
)

_LANGUAGE = Language(tree_sitter_bash.language())
_CHUNK_BYTES = 256
_MAX_DEPTH = 60
_MAX_HERE_DOCUMENTS = 16  # the grammar keeps them in a buffer of fixed size
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_GAP = re.compile(r"(?:[ \t\n]|(?<=[ \t&|])\\\n)*")
_DELIMITER = re.compile(r"""<<(-?)[ \t]*(['"]?)(\w{1,40})\2(?=[ \t\n])""", re.ASCII)
_SIMPLE = {"command", "variable_assignment", "variable_assignments", "declaration_command", "unset_command"}
_KEYWORDS = {"if", "then", "elif", "else", "fi", "do", "done", "{", "}"}
_BRACKETS = {"(", ")", "$(", "<("}
_DESCRIPTIONS = {"while_statement": "a while loop", "function_definition": "a function", "case_statement": "a case"}

_Token = Simple | Block | str


def parse(source: str, budget: Budget) -> Script:
    if _CONTROL.search(source):
        raise Unreadable("a control character")
    if source.count("<<") > _MAX_HERE_DOCUMENTS or re.search(r"<<-?\s*\S{50}", source):
        raise Unreadable("too much to check")
    # To bash, other characters are parts of words. With one byte for each, the tree's offsets index the source.
    data = re.sub(r"[^\x00-\x7f]", "%", source).encode()
    try:  # some texts take quadratic time
        tree = Parser(_LANGUAGE).parse(
            lambda at, _: data[at : at + _CHUNK_BYTES], progress_callback=lambda _at, _has_error: budget.is_spent
        )
    except ValueError:
        raise Unreadable("too much to check") from None
    if tree.root_node.has_error:
        raise Unreadable("syntax that is not understood")
    return _Reader(source, tree.root_node, budget).script(tree.root_node.children, 0, len(source))


class _Reader:
    def __init__(self, source: str, root: Node, budget: Budget) -> None:
        self._source, self._root, self._budget = source, root, budget
        self._lexer = Lexer(source, self._substitution)
        self._depth = self._substitutions = 0

    def script(self, nodes: Sequence[Node], at: int, end: int) -> Script:
        statements, is_separated = list[Statement](), True
        for node in _without_clauses(nodes):
            self._budget.check()
            is_separated |= self._gap(at, node.start_byte)
            at = node.end_byte
            if node.type == "comment":
                self._check_comment(node)
            elif node.type == "&" and statements:
                statements[-1], is_separated = statements[-1]._replace(is_background=True), True
            elif node.type == ";" or node.type in _BRACKETS:
                is_separated = True
            elif node.type in _KEYWORDS and is_separated and self._source[at : at + 1] in WORD_ENDS:
                continue
            elif is_separated:
                statements.append(Statement(_pipelines(self._tokens(node))))
                is_separated = False
            else:
                raise Unreadable("commands without a separator")
        self._gap(at, end)
        return tuple(statements)

    def _gap(self, start: int, end: int) -> bool:
        """Whether the space between two nodes ends a line."""
        if start > end or not _GAP.fullmatch(self._source, start, end):
            raise Unreadable("syntax that is not understood")
        return "\n" in self._source[start:end].replace("\\\n", "")

    def _check_comment(self, node: Node) -> None:
        start, source = node.start_byte, self._source
        is_whole = source.find("\n", start) == node.end_byte or (
            node.end_byte == len(source) and "\n" not in source[start:]
        )
        # Old versions of bash look for the end of a substitution inside its comments.
        if not is_whole or source[start - 1 : start] not in " \t\n;" or self._substitutions:
            raise Unreadable("a comment whose extent is unclear")

    def _tokens(self, node: Node) -> list[_Token]:
        """Commands and operators in a row, because the grammar groups them wrongly around redirects."""
        self._budget.check()
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise Unreadable("too much to check")
        tokens: list[_Token]
        if node.type in ("list", "pipeline", "negated_command", "redirected_statement"):
            tokens = self._extend([], node.children, node.start_byte, node.end_byte)
        elif node.type in _SIMPLE or node.type == "test_command":
            tokens = [self._lexer.read(node.start_byte, node.end_byte)]
        else:
            tokens = [self._block(node)]
        self._depth -= 1
        return tokens

    def _extend(self, tokens: list[_Token], nodes: Sequence[Node], at: int, end: int) -> list[_Token]:
        for node in nodes:
            follows_operator = bool(tokens) and isinstance(tokens[-1], str) and tokens[-1] != "!"
            if self._gap(at, node.start_byte) and not follows_operator:
                raise Unreadable("a line break whose meaning is unclear")
            at = node.end_byte
            if node.type == "comment" and follows_operator:
                self._check_comment(node)
            elif node.type == "|&":
                _attach(tokens, Simple([], [Redirect(">&", Word("1", (Piece("text", "1", False),)))]))
                tokens.append("|")
            elif node.type in ("&&", "||", "|") or (node.type == "!" and self._source[at : at + 1] == " "):
                tokens.append(node.type)
            elif node.type in ("file_redirect", "herestring_redirect"):
                _attach(tokens, self._lexer.read(node.start_byte, at))
            elif node.type == "heredoc_redirect":
                self._here_document(tokens, node)
            else:
                tokens += self._tokens(node)
        self._gap(at, end)
        return tokens

    def _here_document(self, tokens: list[_Token], node: Node) -> None:
        source = self._source
        if not (opening := _DELIMITER.match(source, node.start_byte)):
            raise Unreadable("an unusual here-document")
        line_end = source.find("\n", opening.end())
        # Bash may end the text at any line that starts with the delimiter, so the first such line must be the end.
        closing = re.compile(rf"\n([ \t]*+){opening[3]}(.*)").search(source, max(line_end, 0))
        if not closing or closing.end() != node.end_byte or closing[2] or source[line_end - 1] == "\\":
            raise Unreadable("an unusual here-document")
        if closing[1].lstrip("\t" if opening[1] else ""):
            raise Unreadable("an unusual here-document")
        text = source[line_end + 1 : closing.end(1)]
        if not opening[2] and re.search(r"[$`\\]", text):
            raise Unreadable("expansions in a here-document")
        # Old versions of bash end a substitution at a stray parenthesis in the text.
        if self._substitutions and ")" in re.sub(r"\([^()]*\)", "", text):
            raise Unreadable("an unusual here-document")
        text = re.sub(r"(?m)^\t+", "", text) if opening[1] else text
        _attach(tokens, Simple([], [Redirect("<<", Word(text, (Piece("text", text, True),)))]))
        rest = [each for each in node.children if opening.end() <= each.start_byte < line_end]
        self._extend(tokens, rest, opening.end(), line_end)

    def _block(self, node: Node) -> Block:
        children, start, end = node.children, node.start_byte, node.end_byte
        opener = children[0].type if children else ""
        if (node.type, opener) == ("subshell", "(") and not self._source.startswith("((", start):
            return Block("subshell", self.script(children, start, end))
        if (node.type, opener) == ("compound_statement", "{"):
            return Block("group", self.script(children, start, end))
        if node.type == "if_statement":
            return Block("if", self.script(children, start, end))
        if (node.type, opener) == ("for_statement", "for"):
            *header, body = children
            header_end = next(each for each in reversed(header) if each.type != ";").end_byte
            head = self._lexer.read(start, header_end)
            names = [word.source for word in head.words[:3]]
            if names[::2] == ["for", "in"] and not head.redirects:
                script = self.script([each for each in children if each.start_byte >= header_end], header_end, end)
                if body.type == "do_group":
                    return Block("for", script, names[1], tuple(head.words[3:]))
        raise Unreadable(_DESCRIPTIONS.get(node.type, "syntax that is not understood"))

    def _substitution(self, at: int) -> tuple[Script, int]:
        opener = self._root.descendant_for_byte_range(at, at + 2)
        node = opener.parent if opener and opener.type in ("$(", "<(") and opener.end_byte == at + 2 else None
        if node is None or node.type not in ("command_substitution", "process_substitution"):
            raise Unreadable("a substitution that is not understood")
        self._substitutions += 1
        script = self.script(node.children[1:-1], at + 2, node.end_byte - 1)
        self._substitutions -= 1
        return script, node.end_byte


def _without_clauses(nodes: Sequence[Node]) -> list[Node]:
    clauses = ("elif_clause", "else_clause", "do_group")
    return [each for node in nodes for each in (node.children if node.type in clauses else [node])]


def _attach(tokens: list[_Token], more: Simple) -> None:
    """A redirect, and any words after it, belong to the last command."""
    if not tokens or isinstance(tokens[-1], str):
        tokens.append(more)
        return
    if isinstance(tokens[-1], Simple):
        tokens[-1].words += more.words
    elif more.words:
        raise Unreadable("syntax that is not understood")
    tokens[-1].redirects += more.redirects


def _pipelines(tokens: list[_Token]) -> tuple[Pipeline, ...]:
    pipelines, wants_command = [Pipeline("")], True
    for token in tokens:
        if wants_command == (isinstance(token, str) and token != "!"):
            raise Unreadable("syntax that is not understood")
        wants_command = isinstance(token, str)
        if not isinstance(token, str):
            pipelines[-1].stages.append(token)
        elif token in ("&&", "||"):
            pipelines.append(Pipeline(token))
        elif token == "!":
            pipelines[-1].is_negated = True
    if wants_command:
        raise Unreadable("syntax that is not understood")
    return tuple(pipelines)
