"""`voice.route` says where a recording would go. `voice.transcribe` sends one there, under an id of the caller's.

`voice.outcome` waits a moment for its text, and `voice.drop` gives it up.
"""

from typing import Required

from typing_extensions import TypedDict

from mendcode.protocol.methods import Place

SAMPLE_RATE, SAMPLE_BYTES = 16_000, 2
BYTES_A_SECOND = SAMPLE_RATE * SAMPLE_BYTES
MAX_SECONDS = 600  # as a WAV file, under the 25 MB that OpenAI and Groq take


class RouteParams(Place, total=False):
    prepare: bool  # a recording has begun, so a local model may load meanwhile


class Route(TypedDict):
    model: str
    address: str | None  # None for a model that runs on the daemon's machine
    isFromHub: bool


class JobParams(Place, total=False):
    id: Required[str]


class TranscribeParams(JobParams, total=False):
    samples: Required[str]  # mono, little-endian, in base64
    language: str


class Outcome(TypedDict, total=False):
    text: str  # once it is done; empty if there were no words
    doing: str  # until then
