import pytest

PATH = "/static/js/grid/main.js"


def test_a_file_has_its_type_a_policy_and_a_tag_that_saves_the_next_download(stack):
    client = stack.client(None)
    answer = client.get(PATH)
    assert "new Grid(" in answer.text
    assert answer.headers["Content-Type"].startswith("text/javascript")
    assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'")
    again = client.get(PATH, headers={"If-None-Match": answer.headers["ETag"]})
    assert (again.status_code, again.content) == (304, b"")
    assert client.get(PATH, headers={"Range": "bytes=1-4"}).content == answer.content[1:5]
    assert client.head(PATH).headers["Content-Length"] == str(len(answer.content))
    assert client.post(PATH).status_code == 405


@pytest.mark.parametrize("path", ["/static/", "/static/nothing.js", "/static/%2e%2e/settings.py"])
def test_nothing_else_is_served_from_there(stack, path):
    assert stack.client(None).get(path).status_code == 404
