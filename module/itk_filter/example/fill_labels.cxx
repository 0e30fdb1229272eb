/* Reads labels, fills them with itk::SliceFillImageFilter, and writes them. Ctrl-C aborts. */
#include <itkImageFileReader.h>
#include <itkImageFileWriter.h>
#include <itkSliceFillImageFilter.h>

#include <csignal>
#include <iostream>
#include <sstream>
#include <stdexcept>

using Image = itk::Image<short, 3>;
using Reader = itk::ImageFileReader<Image>;
using Filter = itk::SliceFillImageFilter<Image, Image>;

static const char usage[] = "usage: fill_labels LABELS OUTPUT [--image SCAN] [--method NAME] "
                            "[--label N] [--axis N] [--slices 'AXIS LABEL SLICE...']...";

static volatile std::sig_atomic_t isInterrupted;

static void listSlices(Filter &filter, const std::string &text) {
    std::istringstream numbers(text);
    unsigned axis = 0;
    short label = 0;
    Filter::SliceSetType slices;
    numbers >> axis >> label;
    for (itk::IndexValueType slice; numbers >> slice;)
        slices.insert(slice);
    filter.SetLabeledSliceIndices(axis, label, slices);
    filter.SetUseCustomSlicePositions(true);
}

static void printSlices(const Filter &filter) {
    for (unsigned axis = 0; axis < 3; axis++) {
        const Filter::LabeledSlicesType labels = filter.GetLabeledSliceIndices()[axis];
        for (const auto &label : labels) {
            std::cout << "Label " << label.first << " is drawn across axis " << axis << " on";
            for (const itk::IndexValueType slice : label.second)
                std::cout << ' ' << slice;
            std::cout << '\n';
        }
    }
}

static void run(const std::vector<std::string> &arguments) {
    if (arguments.size() < 2 || arguments.size() % 2)
        throw std::invalid_argument(usage);
    const auto labels = Reader::New(), scan = Reader::New();
    labels->SetFileName(arguments[0]);

    const auto filter = Filter::New();
    filter->SetInput(labels->GetOutput());
    for (size_t n = 2; n < arguments.size(); n += 2) {
        const std::string &option = arguments[n], &value = arguments[n + 1];
        if (option == "--image") {
            scan->SetFileName(value);
            filter->SetIntensityImage(scan->GetOutput());
        } else if (option == "--method") {
            filter->SetMethod(value);
        } else if (option == "--label") {
            filter->SetLabel(static_cast<short>(std::stoi(value)));
        } else if (option == "--axis") {
            filter->SetAxis(std::stoi(value));
        } else if (option == "--slices") {
            listSlices(*filter, value);
        } else {
            throw std::invalid_argument(usage);
        }
    }
    std::signal(SIGINT, [](int) { isInterrupted = true; });
    filter->AddObserver(itk::ProgressEvent(), [&filter](const itk::EventObject &) {
        std::cout << "Done: " << filter->GetProgress() << std::endl;
        filter->SetAbortGenerateData(isInterrupted);
    });

    const auto writer = itk::ImageFileWriter<Image>::New();
    writer->SetInput(filter->GetOutput());
    writer->SetFileName(arguments[1]);
    writer->Update();
    printSlices(*filter);
    for (const std::string &report : filter->GetReports())
        std::cout << report << '\n';
}

int main(int argc, char **argv) {
    try {
        run(std::vector<std::string>(argv + 1, argv + argc));
        return 0;
    } catch (const itk::ExceptionObject &error) {
        std::cerr << error.GetDescription() << '\n';
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
    }
    return 1;
}
