"""Readers for data files. A file's first bytes choose its reader, since extensions often lie."""

from pathlib import Path

from rbmjax.data.readers import alignment, binary, columnar, delimited, libsvm
from rbmjax.data.readers.streams import first_bytes, zip_members
from rbmjax.data.readers.table import ReadOptions, Table
from rbmjax.errors import InputError
from rbmjax.io.storage import existing_file, refuse_pickle

_BINARY_SUFFIXES = {".npy", ".npz", ".mat", ".h5", ".hdf5", ".parquet", ".xlsx"}
_READERS = {
    (b"\x93NUMPY",): binary.read_npy,
    (b"MATLAB 5",): binary.read_mat,
    (b"%%MatrixMarket",): binary.read_matrix_market,
    (b"PAR1\x15", b"PAR1\x16"): columnar.read_parquet,
    tuple(bytes([0, 0, code]) for code in binary.IDX_TYPES): binary.read_idx,
}
_CONVERT = "with {} for each variant. Convert it with plink2 {} --export A, and give the .raw file."
_REFUSED = {
    (b"PK\x03\x04",): "holds an archive or a workbook. Unpack it first.",
    (b"\xd0\xcf\x11\xe0",): "is an old or encrypted Excel file. Save it as .xlsx or .csv.",
    (b"##fileformat=VCF", b"#CHROM\tPOS\t"): "is a VCF, " + _CONVERT.format("a row", "--vcf FILE"),
    (b"BCF\x02",): "is a binary VCF, " + _CONVERT.format("a row", "--bcf FILE"),
    (b"\x6c\x1b\x01", b"CHR\tSNP\t(C)M\t"): "is PLINK's .bed or .traw, " + _CONVERT.format("a row", "--bfile NAME"),
}


def open_table(path: str | Path, options: ReadOptions) -> Table:
    path = existing_file(path)
    table = _read(path, options)
    if table.source != str(path):  # It names an array or a sheet too.
        table.options_used += ("key",)
    return table


def _read(path: Path, options: ReadOptions) -> Table:
    if "xl/workbook.xml" in (members := zip_members(path)):
        return columnar.read_workbook(path, options)
    if any(name.endswith((".npy", ".pkl")) for name in members):
        return binary.read_npz(path, options)
    if not (start := first_bytes(path, 520, options.max_cells)):
        raise InputError(f"{path} is empty.")
    refuse_pickle(path, start)
    for signatures, problem in _REFUSED.items():
        if start.removeprefix(b"\xef\xbb\xbf").startswith(signatures):
            raise InputError(f"{path} {problem}")
    if alignment.is_alignment(path, start):
        return alignment.read_alignment(path, options)
    if libsvm.START.search(start) or options.numbering:
        return libsvm.read_libsvm(path, options)
    if b"\x89HDF\r\n\x1a\n" in (start[:8], start[512:]):
        return binary.read_hdf5(path, options, is_matlab=start.startswith(b"MATLAB"))
    for signatures, reader in _READERS.items():
        if start.startswith(signatures):
            return reader(path, options)
    if path.suffix.lower() == ".mat" and b"\0" in start[:4]:  # MATLAB 4 has no signature.
        return binary.read_mat(path, options)
    if path.suffix.lower() == ".ped":  # Its pedigree and its pairs of alleles would pass for a table of words.
        raise InputError(f"{path} is PLINK's .ped, {_CONVERT.format('two columns', '--pedmap NAME')}")
    if path.suffix.lower() in _BINARY_SUFFIXES:
        raise InputError(f"{path} is corrupt, or is not the {path.suffix} file that its name says.")
    return delimited.read_text(path, options)
