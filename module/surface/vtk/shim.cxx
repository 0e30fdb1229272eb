#include "surface/vtk/shim.h"

#include "support/system.h"

#include <algorithm>
#include <glib/gstdio.h>
#include <mutex>
#include <vtkCellArray.h>
#include <vtkCellData.h>
#include <vtkErrorCode.h>
#include <vtkFloatArray.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkSMPTools.h>
#include <vtkSTLWriter.h>
#include <vtkStringArray.h>
#include <vtkTypeInt32Array.h>
#include <vtkTypeInt64Array.h>
#include <vtkUnsignedCharArray.h>
#include <vtkXMLPolyDataWriter.h>

namespace {

void prepare() {
    static std::once_flag once;
    std::call_once(once, [] {
        // TBB's idle threads would live on, and take the signals that outputs.c blocks.
        vtkSMPTools::SetBackend("Sequential");
        vtkObject::GlobalWarningDisplayOff();
    });
}

template <class Array> vtkSmartPointer<Array> new_array(const char *name, int components) {
    auto array = vtkSmartPointer<Array>::New();
    array->SetName(name);
    array->SetNumberOfComponents(components);
    return array;
}

template <class Array> auto *grow(const vtkSmartPointer<Array> &array, vtkIdType values) {
    return array->WritePointer(array->GetNumberOfValues(), values);
}

void join(const mesh_part *const *parts, int count, vtkPolyData *whole) {
    auto positions = new_array<vtkFloatArray>("Points", 3);
    auto normals = new_array<vtkFloatArray>("Normals", 3);
    auto colours = new_array<vtkUnsignedCharArray>("RGB", 3);
    auto corners = new_array<vtkTypeInt32Array>("Corners", 1);
    auto labels = new_array<vtkTypeInt64Array>("Label", 1);
    auto numbers = new_array<vtkTypeInt32Array>("Structure", 1);
    auto names = new_array<vtkStringArray>("Name", 1),
         space = new_array<vtkStringArray>("SPACE", 1);
    for (int n = 0; n < count; n++) {
        const triangle_mesh &mesh = parts[n]->mesh;
        const int32_t earlier = positions->GetNumberOfTuples();
        const vtkIdType values = 3 * mesh.point_count, indices = 3 * mesh.triangle_count;
        std::copy_n(*mesh.points, values, grow(positions, values));
        std::copy_n(*mesh.normals, values, grow(normals, values));
        std::transform(*mesh.triangles, *mesh.triangles + indices, grow(corners, indices),
                       [=](int32_t point) { return earlier + point; });
        unsigned char *bytes = grow(colours, values);
        for (vtkIdType at = 0; at < values; at++)
            bytes[at] = at < 3 ? std::lround(255 * parts[n]->colour[at]) : bytes[at - 3];
        std::fill_n(grow(numbers, mesh.triangle_count), mesh.triangle_count, n);
        labels->InsertNextValue(parts[n]->label);
        names->InsertNextValue(parts[n]->name);
    }
    space->InsertNextValue("LPS");
    vtkNew<vtkPoints> points;
    points->SetData(positions);
    vtkNew<vtkCellArray> triangles;
    if (count)
        triangles->SetData(3, corners);
    whole->SetPoints(points);
    whole->SetPolys(triangles);
    whole->GetPointData()->SetNormals(normals);
    whole->GetPointData()->AddArray(colours);
    whole->GetCellData()->AddArray(numbers);
    for (vtkAbstractArray *field : std::initializer_list<vtkAbstractArray *>{space, labels, names})
        whole->GetFieldData()->AddArray(field);
}

// The STL writer writes only to files, and the XML writer copies less when it does.
template <class Writer> GBytes *write_through_file(const vtkNew<Writer> &writer) {
    g_autofree char *path = nullptr;
    const int file = g_file_open_tmp("slicefill-XXXXXX", &path, nullptr);
    if (file < 0)
        return nullptr;
    writer->SetFileName(path);
    GBytes *bytes = writer->Write() && writer->GetErrorCode() == vtkErrorCode::NoError
                        ? system_map(file)
                        : nullptr;
    g_close(file, nullptr);
    g_unlink(path);
    return bytes;
}

GBytes *stl_of(vtkPolyData *whole) {
    vtkNew<vtkSTLWriter> writer;
    writer->SetInputData(whole);
    writer->SetFileTypeToBinary();
    writer->SetHeader(SPACE_MARK);
    return write_through_file(writer);
}

GBytes *vtp_of(vtkPolyData *whole) {
    vtkNew<vtkXMLPolyDataWriter> writer;
    writer->SetInputData(whole);
    writer->SetCompressorTypeToNone(); // deflate is slow on coordinates, and gains little
    writer->EncodeAppendedDataOff();
    return write_through_file(writer);
}

template <GBytes *(*bytes_of)(vtkPolyData *)>
GBytes *encode(const mesh_part *const *parts, int count) try {
    prepare();
    vtkNew<vtkPolyData> whole;
    join(parts, count, whole);
    return bytes_of(whole);
} catch (const std::bad_alloc &) {
    return nullptr;
}

GBytes *encode_branches(const branch_line *lines, int count, const branch_point *points) try {
    prepare();
    vtkNew<vtkPoints> positions;
    vtkNew<vtkCellArray> cells;
    auto radii = new_array<vtkFloatArray>("Radius", 1); // as VMTK names it
    auto lengths = new_array<vtkFloatArray>("Length", 1);
    auto numbers = new_array<vtkTypeInt32Array>("Branch", 1),
         parents = new_array<vtkTypeInt32Array>("Parent", 1);
    auto vessels = new_array<vtkUnsignedCharArray>("IsVessel", 1),
         cuts = new_array<vtkUnsignedCharArray>("IsCut", 1);
    for (int n = 0; n < count; n++) {
        cells->InsertNextCell(lines[n].point_count);
        for (int index = 0; index < lines[n].point_count; index++, points++) {
            cells->InsertCellPoint(positions->InsertNextPoint(points->at));
            radii->InsertNextValue(points->radius);
        }
        numbers->InsertNextValue(n);
        parents->InsertNextValue(lines[n].parent);
        lengths->InsertNextValue(lines[n].length);
        vessels->InsertNextValue(lines[n].is_vessel);
        cuts->InsertNextValue(lines[n].is_cut);
    }
    auto space = new_array<vtkStringArray>("SPACE", 1);
    space->InsertNextValue("LPS");
    vtkNew<vtkPolyData> whole;
    whole->SetPoints(positions);
    whole->SetLines(cells);
    whole->GetPointData()->SetScalars(radii);
    for (vtkAbstractArray *array :
         std::initializer_list<vtkAbstractArray *>{numbers, parents, lengths, vessels, cuts})
        whole->GetCellData()->AddArray(array);
    whole->GetFieldData()->AddArray(space);
    return vtp_of(whole);
} catch (const std::bad_alloc &) {
    return nullptr;
}

} // namespace

extern "C" __attribute__((visibility("default")))
const vtk_plugin slicefill_plugin = {encode<stl_of>, encode<vtp_of>, encode_branches};
