"""Files that give each label a name."""

from landmarkxc.atomic import PathLike


def read_label_names(path: PathLike, encoding: str = "utf-8") -> dict[str, str]:
    """Read an id and a name from each line."""
    from landmarkxc.io.labels import bare
    from landmarkxc.io.source import open_source

    with open_source(path, encoding) as source:
        pairs = (line.split("\t") for _, line in source.lines() if "\t" in line)
        return {bare(cells[0]): cells[1] for cells in pairs}
