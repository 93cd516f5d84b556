"""Has a model rewrite a workflow's `on_workflow`, and puts that back into the user's file."""

import ast
import textwrap

from amphitui import drafting_prompts
from amphitui.rewrite.drafting import draft_text
from amphitui.rewrite.drafting.allowed_code import Refused, refusals
from amphitui.rewrite.drafting.allowed_failures import audited_with_known_errors
from amphitui.rewrite.drafting.model_drafter import ModelDrafter
from amphitui.rewrite.findings import Audit
from amphitui.rewrite.recording.secrets import SECRET_TAG, secret_expressions, secrets_in_text
from amphitui.rewrite.repairing.repair_audit import RepairAudit, changed_lines
from amphitui.rewrite.repairing.source_file import SourceFile
from amphitui.rewrite.results import Drafter, Edit, RewriteError


class ModelRepair:
    def __init__(self, source: SourceFile, line: int, audit: RepairAudit) -> None:
        """`line` is any line of the workflow."""
        self._source, self._audit = source, audit
        self._path = path = source.path
        self._text = source.text.replace("\r\n", "\n")
        around = [
            node
            for node in source.nodes
            if isinstance(node, ast.AsyncFunctionDef)
            and node.lineno <= line <= (node.end_lineno or 0)
        ]
        if not around or around[0].name != "on_workflow":
            raise RewriteError(
                f"{path.name}:{line} is not in on_workflow, so a model cannot repair it."
            )
        self._function = function = around[0]
        lines = self._text.split("\n")[function.lineno - 1 : function.end_lineno]
        self._margin = lines[0][: function.col_offset]
        self._code = "\n".join(each.removeprefix(self._margin) for each in lines)
        self._known = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
        self._secrets = secret_expressions(audit.secrets, dict.fromkeys(self._known, ""))
        if any(each in self._code for each in audit.secrets) or secrets_in_text(self._code):
            raise RewriteError(
                "on_workflow holds a secret, so it was not sent to a model. Move that to `.env`."
            )

    def draft(self, options: Drafter) -> ModelDrafter[Edit]:
        drafter = ModelDrafter(options, self._audit.runs, self._review, bool)
        drafter.draft(drafting_prompts.REPAIR.format(code=self._code), self._secrets)
        return drafter

    def _review(self, code: str) -> tuple[Edit, Audit]:
        # What the user wrote is trusted, so only the new lines must keep to the allowed code.
        new = changed_lines(textwrap.dedent(self._code), code)
        found = refusals(code, self._audit.runs[0].tools, self._secrets, self._known)
        if found := [(line, text) for line, text in found if line in new or not line]:
            raise Refused(*(f"Line {line}: {text}." for line, text in found))
        if SECRET_TAG.search(code):
            raise Refused("The draft holds a secret's tag. Use the expression for that secret.")
        text, audit = audited_with_known_errors(code, self._audit.runs, self._audited, new)
        changed = changed_lines(self._text, text)
        untaken = [each for each in audit.untaken if each.line in changed]
        if audit and (untaken := draft_text.must_close(untaken, has_writes=False)):
            text = self._imported(
                draft_text.closed(text, untaken), ["from amphitui import Unforeseen, give_way"]
            )
            audit = self._audit.check(self._path, self._text, text)
        self._source.changes = {(0, len(self._source.text)): text}
        return self._source.edit(), audit

    def _audited(self, code: str) -> tuple[str, Audit]:
        text = self._with(code)
        return text, self._audit.check(self._path, self._text, text)

    def _with(self, code: str) -> str:
        imports, function = draft_text.split_draft(code)
        lines = self._text.split("\n")
        new = draft_text.indented(function.rstrip("\n"), self._margin)
        lines[self._function.lineno - 1 : self._function.end_lineno] = [new]
        return self._imported("\n".join(lines), imports)

    def _imported(self, text: str, imports: list[str]) -> str:
        """Add each import of a name that the text uses, and that the file did not have."""
        # `SourceFile` reads the encoding that the text names, so give it those bytes.
        source = SourceFile(self._path, text.encode(self._source.encoding, "backslashreplace"))
        used, source.names = source.names, self._source.names
        for line in imports:
            head, _, names = line.rpartition("import ")
            for name in names.split(", "):
                if name.rpartition(" ")[2].partition(".")[0] in used:
                    source.imports.append(f"{head}import {name}")
        return source.edit().after.decode(source.encoding)
