name: slicefill
display_name: SliceFill
categories: [Annotation, Segmentation]
contributions:
  commands:
    - id: slicefill.panel
      title: Fill the slices between drawn ones
      python_name: slicefill_napari.panel:Panel
  widgets:
    - command: slicefill.panel
      display_name: Interpolate
