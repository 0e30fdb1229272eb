#ifndef itkSliceFillImageFilter_h
#define itkSliceFillImageFilter_h

#include <itkImageToImageFilter.h>
#include <slicefill.h>

#include <algorithm>
#include <exception>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

namespace itk {

/** \class SliceFillImageFilter
 * \brief Fills the slices between the contours in a label image, through libslicefill.
 *
 * It has the setters of MorphologicalContourInterpolator, and can stand in its place. The scan that
 * the contours were drawn on is an optional second input. */
template <typename TImage, typename TScan = Image<float, 3>>
class SliceFillImageFilter : public ImageToImageFilter<TImage, TImage> {
    static_assert(TImage::ImageDimension == 3 && TScan::ImageDimension == 3,
                  "slicefill fills 3D images");

  public:
    using Self = SliceFillImageFilter;
    using Superclass = ImageToImageFilter<TImage, TImage>;
    using Pointer = SmartPointer<Self>;
    using ConstPointer = SmartPointer<const Self>;
    using PixelType = typename TImage::PixelType;
    using SliceSetType = std::set<IndexValueType>;
    using LabeledSlicesType = std::unordered_map<PixelType, SliceSetType>;
    using SliceIndicesType = std::vector<LabeledSlicesType>; // one for each axis

    itkNewMacro(Self);
    const char *GetNameOfClass() const override {
        return "SliceFillImageFilter";
    }

    /** Optional. It must have the labels' grid. */
    itkSetInputMacro(IntensityImage, TScan);
    itkGetInputMacro(IntensityImage, TScan);

    /** The label to fill; 0, the default, is every label. */
    itkSetMacro(Label, PixelType);
    itkGetConstMacro(Label, PixelType);

    /** The axis that the slices lie across; -1, the default, finds it for each label. */
    itkSetMacro(Axis, int);
    itkGetConstMacro(Axis, int);

    /** A name from slicefill_method_name; "deep" by default. */
    itkSetStringMacro(Method);
    itkGetStringMacro(Method);

    /** "auto", the default, "cpu" or "cuda". */
    itkSetStringMacro(Device);
    itkGetStringMacro(Device);

    /** Join exactly the slices given to SetLabeledSliceIndices, in place of those that are found.
     */
    itkSetMacro(UseCustomSlicePositions, bool);
    itkGetConstMacro(UseCustomSlicePositions, bool);

    /** These tune ITK's own algorithm. They are kept so that code compiles, and change nothing. */
    itkSetMacro(HeuristicAlignment, bool);
    itkGetConstMacro(HeuristicAlignment, bool);
    itkSetMacro(UseDistanceTransform, bool);
    itkGetConstMacro(UseDistanceTransform, bool);
    itkSetMacro(UseBallStructuringElement, bool);
    itkGetConstMacro(UseBallStructuringElement, bool);
    itkSetMacro(UseExtrapolation, bool);
    itkGetConstMacro(UseExtrapolation, bool);

    /** Slices are indices of the image, which need not start at 0. */
    void SetLabeledSliceIndices(unsigned int axis, PixelType label, const SliceSetType &indices) {
        m_Slices.at(axis)[label] = indices;
        this->Modified();
    }
    void SetLabeledSliceIndices(unsigned int axis, PixelType label,
                                const std::vector<IndexValueType> &indices) {
        SetLabeledSliceIndices(axis, label, SliceSetType(indices.begin(), indices.end()));
    }
    SliceSetType GetLabeledSliceIndices(unsigned int axis, PixelType label) const {
        const auto found = m_Slices.at(axis).find(label);
        return found == m_Slices[axis].end() ? SliceSetType() : found->second;
    }
    SliceIndicesType GetLabeledSliceIndices() const {
        return m_Slices;
    }
    void ClearLabeledSliceIndices() {
        m_Slices = SliceIndicesType(3);
        this->Modified();
    }

    /** Sets the slice indices to those found in the input, which must be up to date. */
    void DetermineSliceOrientations() {
        if (!this->GetInput())
            itkExceptionMacro(<< "there is no input");
        const int64_t label = static_cast<int64_t>(m_Label);
        RememberSlices(MakePlan(OptionsFor(&label)).get());
        this->Modified();
    }

    /** The last update's JSON reports, which say what was filled and why anything was not. There
     * is one, or with custom slice positions one for each different list of slices. */
    const std::vector<std::string> &GetReports() const {
        return m_Reports;
    }

  protected:
    SliceFillImageFilter() {
        this->AddOptionalInputName("IntensityImage", 1);
    }
    ~SliceFillImageFilter() override = default;

    /* A gap can be as long as the image, so nothing is streamed. */
    void GenerateInputRequestedRegion() override {
        ProcessObject::GenerateInputRequestedRegion(); // NOLINT(bugprone-parent-virtual-call)
    }
    void EnlargeOutputRequestedRegion(DataObject *output) override {
        output->SetRequestedRegionToLargestPossibleRegion();
    }

    void GenerateData() override {
        const TScan *scan = GetIntensityImage();
        if (scan && scan->GetBufferedRegion() != this->GetInput()->GetBufferedRegion())
            itkExceptionMacro(<< "the intensity image has another region than the labels");
        this->AllocateOutputs();
        m_Reports.clear();
        m_Progress = {0, 1, nullptr};
        if (m_UseCustomSlicePositions) {
            FillListedSlices();
            return;
        }
        const int64_t label = static_cast<int64_t>(m_Label);
        const slicefill_options options = OptionsFor(&label);
        const PlanPointer plan = MakePlan(options);
        RememberSlices(plan.get());
        Run(plan.get(), options, this->GetOutput()->GetBufferPointer());
    }

    void PrintSelf(std::ostream &stream, Indent indent) const override {
        Superclass::PrintSelf(stream, indent);
        stream << indent << "Method: " << m_Method << '\n'
               << indent << "Device: " << m_Device << '\n'
               << indent << "Label: " << +m_Label << '\n'
               << indent << "Axis: " << m_Axis << '\n'
               << indent << "UseCustomSlicePositions: " << m_UseCustomSlicePositions << '\n';
    }

  private:
    using PlanPointer = std::unique_ptr<slicefill_plan, void (*)(slicefill_plan *)>;

    template <typename TVoxel> static slicefill_type TypeOf() {
        static_assert(std::is_arithmetic<TVoxel>::value && !std::is_same<TVoxel, bool>::value &&
                          sizeof(TVoxel) <= 8,
                      "slicefill takes integer, float or double pixels");
        const bool isSigned = std::is_signed<TVoxel>::value;
        if (std::is_floating_point<TVoxel>::value)
            return sizeof(TVoxel) == 4 ? SLICEFILL_FLOAT32 : SLICEFILL_FLOAT64;
        switch (sizeof(TVoxel)) {
        case 1:
            return isSigned ? SLICEFILL_INT8 : SLICEFILL_UINT8;
        case 2:
            return isSigned ? SLICEFILL_INT16 : SLICEFILL_UINT16;
        case 4:
            return isSigned ? SLICEFILL_INT32 : SLICEFILL_UINT32;
        default:
            return isSigned ? SLICEFILL_INT64 : SLICEFILL_UINT64;
        }
    }

    /* The library writes only to the volume that it is given as the output. */
    template <typename TVoxel> slicefill_volume ViewOf(const TVoxel *voxels) const {
        const auto size = this->GetInput()->GetBufferedRegion().GetSize();
        return slicefill_volume_dense(const_cast<TVoxel *>(voxels), TypeOf<TVoxel>(), size[0],
                                      size[1], size[2]);
    }

    IndexValueType FirstIndex(int axis) const {
        return this->GetInput()->GetBufferedRegion().GetIndex(axis);
    }

    /* Kept between updates, so that a model is loaded once. */
    slicefill_context *Context() {
        const int threads = static_cast<int>(std::min(
            this->GetNumberOfWorkUnits(), this->GetMultiThreader()->GetMaximumNumberOfThreads()));
        if (!m_Context || threads != m_Threads)
            m_Context.reset(slicefill_context_create(threads));
        if (!m_Context)
            itkExceptionMacro(<< "out of memory");
        m_Threads = threads;
        return m_Context.get();
    }

    /* Observers may throw, and no exception may pass through the library. */
    static int ReportProgress(void *user, double done) {
        Self &filter = *static_cast<Self *>(user);
        try {
            filter.UpdateProgress(
                static_cast<float>(filter.m_Progress.from + filter.m_Progress.span * done));
        } catch (...) {
            filter.m_Progress.thrown = std::current_exception();
        }
        return filter.m_Progress.thrown || filter.GetAbortGenerateData();
    }

    void Check(slicefill_status status, const slicefill_error &error) {
        if (m_Progress.thrown)
            std::rethrow_exception(std::exchange(m_Progress.thrown, nullptr));
        if (status == SLICEFILL_CANCELLED)
            throw ProcessAborted(__FILE__, __LINE__);
        if (status != SLICEFILL_OK)
            itkExceptionMacro(<< error.message);
    }

    /* The options point to `label`, unless it is NULL or 0. */
    slicefill_options OptionsFor(const int64_t *label) {
        slicefill_options options = SLICEFILL_OPTIONS_INIT;
        std::copy_n(this->GetInput()->GetSpacing().GetDataPointer(), 3, options.spacing);
        options.axis = m_Axis;
        options.labels = label;
        options.label_count = label && *label;
        options.method = m_Method.c_str();
        options.device = m_Device.c_str();
        return options;
    }

    PlanPointer MakePlan(const slicefill_options &options) {
        const slicefill_volume labels = ViewOf(this->GetInput()->GetBufferPointer());
        slicefill_plan *made = nullptr;
        slicefill_error error;
        Check(slicefill_plan_create(Context(), &labels, &options, &made, &error), error);
        return PlanPointer(made, slicefill_plan_free);
    }

    void Run(slicefill_plan *plan, slicefill_options options, PixelType *voxels) {
        const TScan *scan = GetIntensityImage();
        const slicefill_volume image = scan ? ViewOf(scan->GetBufferPointer()) : slicefill_volume();
        const slicefill_volume output = ViewOf(voxels);
        options.progress = ReportProgress;
        options.progress_user = this;
        slicefill_error error;
        Check(
            slicefill_plan_run(Context(), plan, scan ? &image : nullptr, &output, &options, &error),
            error);
        const char *report = "";
        Check(slicefill_plan_report(Context(), plan, &output, &report, &error), error);
        m_Reports.emplace_back(report);
    }

    void RememberSlices(slicefill_plan *plan) {
        m_Slices = SliceIndicesType(3);
        size_t count;
        const slicefill_gap *gaps = slicefill_plan_gaps(plan, &count);
        for (size_t n = 0; n < count; n++) {
            const slicefill_gap &gap = gaps[n];
            SliceSetType &slices = m_Slices[gap.axis][static_cast<PixelType>(gap.label)];
            const IndexValueType low = FirstIndex(gap.axis) + gap.low;
            /* All slices between one gap and the next are drawn. */
            for (IndexValueType slice = slices.empty() ? low : *slices.rbegin(); slice <= low;
                 slice++)
                slices.insert(slice);
            slices.insert(FirstIndex(gap.axis) + gap.high);
        }
    }

    /* From an axis and its slices, counted from 0, to the labels that are drawn on them. */
    using SliceLists = std::map<std::pair<int, std::vector<int64_t>>, std::vector<int64_t>>;

    SliceLists ListedSlices() const {
        SliceLists lists;
        for (int axis = 0; axis < 3; axis++) {
            for (const auto &entry : m_Slices[axis]) {
                if ((m_Axis >= 0 && axis != m_Axis) || (m_Label && entry.first != m_Label) ||
                    entry.second.empty())
                    continue;
                std::vector<int64_t> slices;
                slices.reserve(entry.second.size());
                for (const IndexValueType slice : entry.second)
                    slices.push_back(slice - FirstIndex(axis));
                lists[{axis, slices}].push_back(static_cast<int64_t>(entry.first));
            }
        }
        return lists;
    }

    /* The library takes one list of slices at a time. Each list is filled from the input, and
     * where two reach the same voxel, the earlier keeps it. */
    void FillListedSlices() {
        const SliceLists lists = ListedSlices();
        if (lists.empty())
            itkExceptionMacro(
                << "custom slice positions are on, but none are set for this label and axis");
        PixelType *output = this->GetOutput()->GetBufferPointer();
        std::vector<PixelType> later(
            lists.size() > 1 ? this->GetOutput()->GetBufferedRegion().GetNumberOfPixels() : 0);
        m_Progress.span = 1.0 / static_cast<double>(lists.size());
        for (const auto &list : lists) {
            slicefill_options options = OptionsFor(nullptr);
            options.axis = list.first.first;
            options.slices = list.first.second.data();
            options.slice_count = list.first.second.size();
            options.labels = list.second.data();
            options.label_count = list.second.size();
            const bool isFirst = m_Reports.empty();
            Run(MakePlan(options).get(), options, isFirst ? output : later.data());
            for (size_t n = 0; !isFirst && n < later.size(); n++)
                output[n] = output[n] ? output[n] : later[n];
            m_Progress.from += m_Progress.span;
        }
    }

    PixelType m_Label = 0;
    int m_Axis = SLICEFILL_FIND_AXIS;
    std::string m_Method = slicefill_method_name(0), m_Device = "auto";
    bool m_UseCustomSlicePositions = false;
    bool m_HeuristicAlignment = true, m_UseDistanceTransform = true;
    bool m_UseBallStructuringElement = false, m_UseExtrapolation = true;
    SliceIndicesType m_Slices = SliceIndicesType(3);
    std::vector<std::string> m_Reports;

    std::unique_ptr<slicefill_context, void (*)(slicefill_context *)> m_Context{
        nullptr, slicefill_context_free};
    int m_Threads = 0;
    struct {
        double from, span; // the share of the whole that the present run covers
        std::exception_ptr thrown;
    } m_Progress{0, 1, nullptr};
};

} // namespace itk

#endif
