from landmarkxc._core import landmarks as landmarks
from landmarkxc._core import parse as parse
from landmarkxc._core import serve as serve
from landmarkxc._core import text as text
from landmarkxc._core import train as train
from landmarkxc.sparse import CsrFields, CsrLike

def openmp_thread_limit() -> int: ...
def transpose(matrix: CsrLike, threads: int, /) -> CsrFields: ...
def check_structure(matrix: CsrLike, /) -> None: ...
