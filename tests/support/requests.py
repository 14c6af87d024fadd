"""What every provider demands of a request."""

import json


def assert_valid(request):
    unanswered = []
    assert request.conversation[0].role == "user"
    for message in request.conversation:
        if message.role == "tool":
            assert message.call_id == unanswered.pop(0)
            assert message.text.strip()
            continue
        assert not unanswered, "a call has no result"
        if message.role == "assistant":
            assert message.text.strip() or message.calls
            assert all(isinstance(json.loads(call.arguments), dict) for call in message.calls)
            unanswered = [call.id for call in message.calls]
        else:
            assert message.content.strip() or message.images
    assert not unanswered, "a call has no result"
    assert request.conversation[-1].role != "assistant"
