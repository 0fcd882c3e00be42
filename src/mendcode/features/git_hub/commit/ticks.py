"""Which files are ticked."""

from mendcode.features.git_hub.commit.contract import Candidates, File, Part
from mendcode.system.errors import UserError


class Ticks:
    """Nothing is ticked unasked, except what a merge has to take."""

    def __init__(self) -> None:
        self.files: list[File] = []
        self.concludes = ""
        self.parts: dict[str, Part] = {}

    def update(self, candidates: Candidates) -> None:
        self.files, self.concludes, before = candidates["files"], candidates["concludes"], self.parts
        self.parts = {}
        for file in self.files:
            part = before.get(file["path"]) or ("staged" if self.is_required(file) else None)
            if part and not file["problem"] and (part == "whole" or file["staged"] != "no"):
                self.parts[file["path"]] = part

    def is_required(self, file: File) -> bool:
        return bool(self.concludes) and file["staged"] != "no"

    def is_partial(self, file: File) -> bool:
        return self.parts.get(file["path"]) == "staged" and file["staged"] == "partly"

    def toggle(self, file: File) -> None:
        """A partly staged file goes round: all of it, its staged part, nothing."""
        path = file["path"]
        if file["problem"]:
            raise UserError(f"{path} cannot be committed: {file['problem']}.")
        if path not in self.parts:
            self.parts[path] = "whole"
        elif file["staged"] == "partly" and not self.is_partial(file):
            self.parts[path] = "staged"
        elif not self.is_required(file):
            del self.parts[path]
        elif self.is_partial(file):
            self.parts[path] = "whole"
        else:
            raise UserError(f"A {self.concludes} is committed whole, so what is staged stays ticked.")

    def toggle_all(self) -> list[str]:
        """Returns the files that it left out because they may hold secrets."""
        wanted = [file["path"] for file in self.files if not file["problem"] and not file["mayHoldSecrets"]]
        if all(self.parts.get(path) == "whole" for path in wanted) and self.parts:
            self.parts = {file["path"]: "staged" for file in self.files if self.is_required(file)}
            return []
        self.parts |= dict.fromkeys(wanted, "whole")
        return [file["path"] for file in self.files if file["mayHoldSecrets"] and file["path"] not in self.parts]

    def tick_staged(self) -> None:
        if not (staged := [file["path"] for file in self.files if file["staged"] != "no"]):
            raise UserError("Nothing is staged.")
        self.parts = dict.fromkeys(staged, "staged")
