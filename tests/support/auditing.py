"""What a scripted auditor says, and how its requests are told from the worker's."""

import json


def ruling(*met, evidence="a.txt line 1"):
    entries = [{"number": number, "evidence": evidence, "met": each} for number, each in enumerate(met, 1)]
    return f"I looked.\n```json\n{json.dumps({'criteria': entries})}\n```"


def is_audit(request):
    return "You audit a claim" in request.text
