"""What a chat completions server may answer, for the tests of the adviser."""

import orjson
from model_servers import respond

ADVICE = {"rationale": "Traffic is near.", "prefer": "HOLD", "avoid": "CONTINUE", "clearance_m": 30}


def completion(content=ADVICE, finish_reason="stop", cost=0.002, **choice):
    def body(request):
        text = content if content is None or isinstance(content, str) else orjson.dumps(content).decode()
        return {
            "id": "gen-1",
            "object": "chat.completion",
            "model": orjson.loads(request)["model"],
            "choices": [{"finish_reason": finish_reason, "message": {"role": "assistant", "content": text}, **choice}],
            "usage": {"prompt_tokens": 700, "completion_tokens": 40, "total_tokens": 740, "cost": cost},
        }

    return respond(200, body)


def refusal(code, status=None, metadata=None, **headers):
    return respond(status or code, {"error": {"code": code, "message": "No.", "metadata": metadata or {}}}, **headers)


def in_turn(*behaviours):
    """The last one goes on."""
    return lambda handler: behaviours[min(len(handler.server.calls), len(behaviours)) - 1](handler)
