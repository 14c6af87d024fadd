from base64 import b64encode

from mcp import types

from tamago.adapters.mcp.results import tool_result
from tamago.wiring.workspace import documents
from tests.documents import samples


async def test_a_servers_screenshot_is_seen_and_its_document_read(scenario):
    shot, bill = (b64encode(data).decode() for data in (samples.picture(), samples.pdf([["Due"]])))
    resource = types.BlobResourceContents(uri="file:///bill.pdf", blob=bill)
    content = [
        types.ImageContent(data=shot, mime_type="image/png"),
        types.ImageContent(data="AAAA", mime_type="image/png"),
        types.EmbeddedResource(resource=resource),
    ]
    result = await tool_result(types.CallToolResult(content=content), documents(scenario.app))
    seen, broken, *read = result.text.split("\n")
    assert (seen, read) == ("[PNG image of 40x20 pixels]", ["[Page 1]", "Due"])
    assert broken.startswith("[Cannot read the image/png image")
    assert [samples.colour(image, 0.9, 0.5) for image in result.images] == ["B"]
