"""A page at the width of a small phone."""


def too_wide(page, url):
    """Open a page and all that it folds away, and return the text of what scrolls sideways."""
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(url)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    return page.locator("html, nav, .panel").evaluate_all(
        "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
    )
