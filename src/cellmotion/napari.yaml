name: cellmotion
display_name: cellmotion
categories: [Segmentation, Measurement, IO]
contributions:
  commands:
    - id: cellmotion.read
      python_name: cellmotion.viewing.reader:reader_for
      title: Open a movie, results or tracks
    - id: cellmotion.panel
      python_name: cellmotion.viewing.panel:Panel
      title: Track cells
    - id: cellmotion.nuclei
      python_name: cellmotion.viewing.reader:dividing_nuclei
      title: Dividing nuclei
    - id: cellmotion.scratch
      python_name: cellmotion.viewing.reader:scratch_assay
      title: Scratch assay
  readers:
    - command: cellmotion.read
      accepts_directories: true
      filename_patterns: [
        "*.tif", "*.tiff", "*.btf", "*.tf8", "*.stk", "*.lsm", "*.ome", "*.png", "*.jpg", "*.jpeg", "*.bmp",
        "*.nd2", "*.czi", "*.lif", "*.zarr", "*.avi", "*.mp4", "*.mov", "*.h5", "*.hdf5", "*.hdf", "*.npy", "*.npz",
        "*.csv", "*.csv.gz", "*.tsv", "*.txt", "*.parquet", "*.xlsx", "*.xml", "*.mdf", "*.geff",
      ]
  widgets:
    - command: cellmotion.panel
      display_name: Track cells
  sample_data:
    - command: cellmotion.nuclei
      key: nuclei
      display_name: Dividing nuclei
    - command: cellmotion.scratch
      key: scratch
      display_name: Scratch assay
