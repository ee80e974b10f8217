"""What a browser would ask of a link and of a result's pages."""

from urllib.parse import urlsplit

from django.test import Client

from frontend.pages import NAMES as TABS


def enter(link):
    client, address = Client(), urlsplit(link["url"])
    assert client.post(f"{address.path}enter", {"secret": address.fragment}).status_code == 204
    return client


def calls(client, prefix):
    """For each callback that runs on the server, requests with plausible values."""

    def end(text):
        return dict(zip(["id", "property"], text.rsplit(".", 1), strict=True))

    for callback in client.get(f"{prefix}_dash-dependencies").json():
        if callback.get("clientside_function"):
            continue
        output, sent = callback["output"], [*callback["inputs"], *callback.get("state", [])]
        several = output.startswith("..")
        outputs = [end(each) for each in output[2:-2].split("...")] if several else end(output)
        tabbed = any(each["id"] in ("address", "staged") for each in sent)
        values = [{"tab": tab} for tab in TABS] if tabbed else [None, 1, "ward"]
        yield [
            {
                "output": output,
                "outputs": outputs,
                "changedPropIds": [f"{sent[0]['id']}.{sent[0]['property']}"],
                **{
                    kind: [each | {"value": value} for each in callback.get(kind, [])]
                    for kind in ("inputs", "state")
                },
            }
            for value in values
        ]


def open_tab(client, prefix, tab):
    bodies = (body for each in calls(client, prefix) for body in each)
    body = next(each for each in bodies if each["inputs"][0]["value"] == {"tab": tab})
    return client.post(f"{prefix}_dash-update-component", body, "application/json").text


def all_shown(client, prefix):
    """The text of the page, and of every callback's answers."""
    pages = [client.get(each) for each in (prefix, f"{prefix}_dash-layout")]
    for bodies in calls(client, prefix):
        address = f"{prefix}_dash-update-component"
        pages += [client.post(address, body, "application/json") for body in bodies]
    assert 500 not in {page.status_code for page in pages}
    return "".join(page.text for page in pages)
