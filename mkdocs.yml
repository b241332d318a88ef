site_name: rstyle
site_description: R's statistical modelling in Python, with formulas
use_directory_urls: false  # The built site also works from local files.
theme:
  name: readthedocs
  highlightjs: false  # It would load from another site.
  navigation_depth: 3
extra_css: [style.css]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - notebooks.md
      - porting.md
      - differences.md
      - graphics.md
  - Data:
      - reading-data.md
      - r-files.md
      - matrices.md
      - formulas.md
  - Regression:
      - regression.md
      - counts-and-classes.md
      - inference.md
      - selection.md
      - penalised.md
      - dmr.md
  - Classification:
      - knn.md
      - discriminants.md
      - trees.md
      - assessment.md
  - Structure and text:
      - unsupervised.md
      - text.md
  - After the fit:
      - resampling.md
      - explaining.md
      - reporting.md
      - saving.md
      - scikit-learn.md
  - Scale:
      - clusters.md
      - performance.md
      - limits.md
  - Reference:
      - About: reference.md
      - reference/basics.md
      - reference/distributions.md
      - reference/formulas.md
      - reference/generics.md
      - reference/graphics.md
      - reference/regression.md
      - reference/counts-and-classes.md
      - reference/inference.md
      - reference/selection.md
      - reference/penalised.md
      - reference/classifiers.md
      - reference/trees.md
      - reference/assessment.md
      - reference/unsupervised.md
      - reference/text.md
      - reference/resampling.md
      - reference/explaining.md
      - reference/reporting.md
      - reference/saving.md
      - reference/clusters.md
  - Inside:
      - methods.md
      - architecture.md
      - path-solver.md

hooks: [docs/vignette_pages.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/docstrings.py]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            inherited_members: true
            filters: ["!^_"]
            separate_signature: true
            docstring_section_style: list
