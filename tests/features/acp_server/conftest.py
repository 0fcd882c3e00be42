import pytest

from support.editor import Editor


@pytest.fixture
def open_editor(product, client):
    editors = []

    def start(*arguments, **capabilities):
        editors.append(Editor(product, *arguments, **capabilities))
        return editors[-1]

    yield start
    for editor in editors:
        editor.close()


@pytest.fixture
def editor(open_editor):
    return open_editor()
