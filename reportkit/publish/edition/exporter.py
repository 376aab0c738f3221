"""What our nbconvert exporters share."""

from collections.abc import Mapping
from typing import Any, ClassVar

from nbconvert.exporters import Exporter
from traitlets import Enum, List, default

from reportkit.publish.edition.data_files import data_files
from reportkit.publish.edition.document import Contents, Document, compose
from reportkit.publish.request.template import EDITIONS


class ReportExporter(Exporter):
    """Exports one edition of an executed notebook, also from `jupyter nbconvert`."""

    edition = Enum(EDITIONS, "publish", help="The edition to export.").tag(config=True)
    default_preprocessors = List[str]()  # none is run, and each takes time to set up
    interactive: ClassVar[bool]
    extension: ClassVar[str]

    @default("file_extension")
    def own_extension(self) -> str:
        return self.extension

    def from_notebook_node(self, nb: Any, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        contents = Contents.read(nb)
        document = self.compose(contents)
        files = data_files(contents, [document])
        resources = {**(resources or {}), "output_extension": self.file_extension}
        return self.from_document(document, files), resources

    def compose(self, contents: Contents) -> Document:
        return compose(contents, self.edition, interactive=self.interactive)

    def from_document(self, document: Document, files: Mapping[str, bytes]) -> Any:
        """The exported file. `files` are the data files that stand beside it."""
        raise NotImplementedError
