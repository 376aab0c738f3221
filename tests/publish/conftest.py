import pytest


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page that has been sent alone. It may complain of nothing, and ask for nothing
    but the files said to be `beside` it."""
    complaints, opened = [], []

    def open_page(content, width=1280, at="", beside=(), **options):
        (path := tmp_path / "page.html").write_text(content, "utf-8")

        def is_fault(note):
            return note.type == "error" and not note.location["url"].endswith(tuple(beside))

        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.on("console", lambda note: is_fault(note) and complaints.append(note.text))
        local = (path.as_uri(), "data:", "blob:", *((tmp_path / n).as_uri() for n in beside))
        page.on("request", lambda r: r.url.startswith(local) or complaints.append(r.url))
        page.goto(path.as_uri() + at)
        opened.append(page)
        return page

    yield open_page
    for page in opened:
        page.close()
    assert not complaints
