site_name: cellmotion
site_description: From time-lapse microscopy to cell tracks, and from tracks to answers.
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site also opens from a folder
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false  # no request leaves the reader's computer
  features: [navigation.sections, content.code.copy]
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
hooks: [tools/reference_pages.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            extensions: [tools/runtime_docstrings.py]
            show_root_heading: true
            show_root_full_path: false
            show_signature: false
            show_source: false
            show_bases: false
            docstring_section_style: list
nav:
  - index.md
  - Tutorials: [tutorial-biologist.md, tutorial-modeller.md, napari.md]
  - How to:
      - how-to/scratch.md
      - how-to/chemotaxis.md
      - how-to/proliferation.md
      - how-to/reporter.md
      - how-to/doses.md
      - how-to/cell-differences.md
      - review.md
      - experiments.md
      - extending.md
  - Reference:
      - commands.md
      - reference/options.md
      - python.md
      - reference/python.md
      - columns.md
      - reference/column-types.md
      - movies.md
      - formats.md
  - Methods: [detection.md, linking.md, link-model.md, wounds.md, assays.md, behaviour.md, models.md, methods.md]
  - benchmarks.md
  - limits.md
  - architecture.md
