"""One synthetic tetrahedron, written in every format by hand or by another library."""

import io
import json
import struct
import zipfile

import nibabel
import numpy as np

POINTS = np.array([[1.5, 2, 3], [14, 2.25, 3.5], [2, 17, -4], [3, 4, 21.75]])
FACES = np.array([[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]])
LPS = POINTS * [-1, -1, 1]


def lines(rows, form="{} {} {}\n"):
    return "".join(form.format(*row) for row in np.asarray(rows).tolist())


def numbered(rows, form):
    return "".join(form.format(n, *row) for n, row in enumerate(rows.tolist(), 1))


def markups(points, frame="LPS", kind="Fiducial", statuses=("defined",) * 4):
    pairs = zip(points.tolist(), statuses, strict=True)
    placed = [{"position": point, "positionStatus": status} for point, status in pairs]
    return json.dumps(
        {"markups": [{"type": kind, "coordinateSystem": frame, "controlPoints": placed}]}
    )


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _streamlines(kind):
    bundle = nibabel.streamlines.Tractogram([POINTS[:2], POINTS[2:]], affine_to_rasmm=np.eye(4))
    kind(bundle).save(buffer := io.BytesIO())
    return buffer.getvalue()


def _gifti():
    arrays = [(POINTS.astype("f4"), "pointset"), (FACES.astype("i4"), "triangle")]
    darrays = [nibabel.gifti.GiftiDataArray(*each) for each in arrays]
    return nibabel.GiftiImage(darrays=darrays).to_bytes()


XYZ, TRIANGLES, FLAT = lines(POINTS), lines(FACES, "3 {} {} {}\n"), POINTS.ravel().tolist()
PLY = (
    "ply\nformat {} 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 4\nproperty list uchar int vertex_indices\nend_header\n"
)
VTK = "# vtk DataFile Version 3.0\nshape\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n" + XYZ
FACET = "facet normal 0 0 0\nouter loop\n{}endloop\nendfacet\n"

LANDMARKS = {
    "a.tps": f"LM3=4\n{XYZ}ID=a\n",
    "a.nts": f'" a comment\n1 1L 12 0 dim=3\na\n{XYZ}',
    "morphologika.txt": "[Individuals]\n1\n[landmarks]\n4\n[dimensions]\n3\n[names]\nan ape\n"
    f"[rawpoints]\n'#1\n{XYZ}",
    "ras.fcsv": "# CoordinateSystem = 0\n"
    + numbered(POINTS, "n,{1},{2},{3},0,0,0,1,1,1,0,F-{0},,\n"),
    "lps.fcsv": "# CoordinateSystem = LPS\n"
    + numbered(LPS, "n,{1},{2},{3},0,0,0,1,1,1,0,F-{0},,\n"),
    "lps.mrk.json": markups(LPS),
    "ras.mrk.json": markups(POINTS, "RAS"),
    "a.pp": "<PickedPoints>"
    + lines(POINTS, '<point z="{2}" y="{1}" x="{0}" active="1"/>')
    + "</PickedPoints>",
    "a.mps": "<file><time_series>"
    + lines(POINTS, "<point><x>{}</x><y>{}</y><z>{}</z></point>")
    + "</time_series></file>",
    "a.landmarkAscii": "# AmiraMesh 3D ASCII 2.0\ndefine Markers 4\n"
    f"Markers {{ float[3] Coordinates }} @1\n@1\n{XYZ}",
    "headed.csv": "x,y,z\n" + lines(POINTS, "{},{},{}\n"),
    "long.csv": "subject,landmark,x,y,z\n" + numbered(POINTS, "a,{},{},{},{}\n"),
    "wide.csv": "id," + numbered(POINTS, "x{0},y{0},z{0},") + "\na," + ",".join(map(str, FLAT)),
    "bare.txt": XYZ,
}
SURFACES = {
    "a.vtk": f"{VTK}POLYGONS 4 16\n{TRIANGLES}",
    "a.vtp": '<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="4" NumberOfPolys="4">'
    f'<Points><DataArray type="Float32" NumberOfComponents="3" format="ascii">{XYZ}</DataArray>'
    '</Points><Polys><DataArray type="Int32" Name="connectivity" format="ascii">'
    f'{lines(FACES)}</DataArray><DataArray type="Int32" Name="offsets" format="ascii">3 6 9 12'
    "</DataArray></Polys></Piece></PolyData></VTKFile>",
    "text.ply": PLY.format("ascii") + XYZ + TRIANGLES,
    "binary.ply": PLY.format("binary_little_endian").encode()
    + POINTS.astype("<f4").tobytes()
    + b"".join(struct.pack("<B3i", 3, *face) for face in FACES),
    "text.stl": "solid a\n"
    + "".join(FACET.format(lines(each, "vertex {} {} {}\n")) for each in POINTS[FACES])
    + "endsolid a\n",
    "binary.STL": b"solid".ljust(80)
    + struct.pack("<I", 4)
    + b"".join(struct.pack("<12fH", 0, 0, 0, *each.ravel(), 0) for each in POINTS[FACES]),
    "a.obj": lines(POINTS, "v {} {} {}\n") + "vt 0 0\n" + lines(FACES - 4, "f {}/1 {}/1 {}/1\n"),
    "a.off": f"OFF\n# a comment\n4 4 0\n{XYZ}{TRIANGLES}",
    "a.gii": _gifti(),
    "lh.white": b"\xff\xff\xfemade\n\n" + struct.pack(">2i12f12i", 4, 4, *FLAT, *FACES.ravel()),
}
FIBRES = {
    "a.tck": _streamlines(nibabel.streamlines.TckFile),
    "a.trk": _streamlines(nibabel.streamlines.TrkFile),
    "a.trx": zipped(
        {
            "header.json": json.dumps({"NB_VERTICES": 4, "NB_STREAMLINES": 2}),
            "positions.3.float32": POINTS.astype("<f4").tobytes(),
            "offsets.uint32": struct.pack("<3I", 0, 2, 4),
        }
    ),
    "lines.vtk": f"{VTK}LINES 2 6\n2 0 1\n2 2 3\n",
}
SAMPLES = {
    name: data.encode() if isinstance(data, str) else data
    for name, data in (LANDMARKS | SURFACES | FIBRES).items()
}
