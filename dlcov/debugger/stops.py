"""The stops that a run's trace recorded."""

from dlcov.model.snapshot import Snapshot
from dlcov.model.stops import FileStops


def stops_by_file(snapshot: Snapshot) -> dict[str, FileStops]:
    return {
        file.path: snapshot.blobs.get(file.stops, FileStops)
        for file in snapshot.files
        if file.stops is not None
    }
