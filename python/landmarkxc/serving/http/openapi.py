"""The OpenAPI description of the calls, made from the types that check and encode them."""

from __future__ import annotations

from typing import Any

import msgspec

from landmarkxc import __version__
from landmarkxc.serving.http import messages as m

TITLE = "landmarkxc"
_JSON, _REFERENCE = "application/json", "#/components/schemas/{name}"
_PROJECT = "/v1/projects/{project_id}"
_CALLS: list[tuple[str, str, str, Any]] = [
    ("post", f"{_PROJECT}/suggest", "Tag a text", m.Results),
    ("post", f"{_PROJECT}/suggest-batch", "Tag several texts", list[m.DocumentResults]),
    ("get", "/v1/projects", "List the models", m.ProjectList),
    ("get", _PROJECT, "Describe a model", m.ProjectInfo),
    ("get", "/v1/vocabs", "List the models' vocabularies", m.VocabularyList),
    ("get", "/v1/", "Give the version", m.About),
    ("get", "/health", "Say whether the server is well", m.Health),
    ("get", "/metrics", "Give metrics for Prometheus", str),
]


def describe(projects: list[str], most_bytes: int, needs_token: bool, root: str) -> dict[str, Any]:
    """Return the OpenAPI document of a server whose paths start with `root`."""
    others = [m.Problem, m.Options, m.Document, m.Batch, m.ExplainedHit]
    types = [*others, *(reply for *_, reply in _CALLS)]
    references, schemas = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    options = schemas.pop("Options")["properties"]
    problem = {"application/problem+json": {"schema": references[0]}}
    project = {"name": "project_id", "in": "path", "required": True}
    project |= {"description": "A model file's stem.", "schema": {"enum": projects}}
    paths: dict[str, Any] = {}
    for (method, path, summary, reply), schema in zip(
        _CALLS, references[len(others) :], strict=True
    ):
        content = {"text/plain" if reply is str else _JSON: {"schema": schema}}
        call: dict[str, Any] = {
            "operationId": summary.lower().replace(" ", "_").replace("'", ""),
            "summary": summary,
            "parameters": [project] if path.startswith(_PROJECT) else [],
            "responses": {
                "200": {"description": "The answer.", "content": content},
                "default": {"description": "Why the request was refused.", "content": problem},
            },
        }
        if reply is m.Results:
            fields = {"text": schemas["Document"]["properties"]["text"], **options}
            body = {"schema": {"type": "object", "properties": fields, "required": ["text"]}}
            kinds = [_JSON, "application/x-www-form-urlencoded", "multipart/form-data"]
            call["requestBody"] = {"required": True, "content": dict.fromkeys(kinds, body)}
        elif method == "post":
            call["requestBody"] = {"required": True, "content": {_JSON: {"schema": references[3]}}}
            call["parameters"] += [
                {"name": name, "in": "query", "description": each["description"], "schema": each}
                for name, each in options.items()
            ]
        elif reply is m.Health:
            call["security"] = []
        paths[path] = {method: call}
    about = (
        f"Annif's interface, with JSON, steering and explanations. A request may have "
        f"{most_bytes:,} bytes, {m.MOST_DOCUMENTS} documents and {m.MOST_WILDCARDS} wildcards."
    )
    schemes = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
    return {
        "openapi": "3.1.0",
        "info": {"title": TITLE, "version": __version__, "description": about},
        "servers": [{"url": root or "/"}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": schemes},
        "security": [{scheme: []} for scheme in schemes] if needs_token else [],
    }
