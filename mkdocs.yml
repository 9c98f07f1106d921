site_name: hornbeam
site_description: Classical machine learning for tables
strict: true
use_directory_urls: false # so that the built pages also open from disk
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/links.py, docs/prompts.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md, src]

validation:
  nav: { omitted_files: warn }
  links:
    absolute_links: warn
    anchors: warn
    unrecognized_links: warn

theme:
  name: material
  font: false # the theme's fonts would come from the network
  palette: { primary: green, accent: green }
  features: [content.code.copy, navigation.footer, navigation.indexes]

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight: { line_spans: line }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_", "!^model_$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Overview: index.md
  - Getting started: getting-started.md
  - Moving from other libraries: moving.md
  - Models:
      - What they take: data.md
      - Boosting: boosting.md
      - Boosting's defaults: accuracy.md
      - trees.md
      - linear.md
      - mixture.md
      - clustering.md
      - embedding.md
  - Trusting a model:
      - judging.md
      - explaining.md
      - intervals.md
      - reports.md
  - Command line:
      - Verbs: command-line.md
      - files.md
  - dask.md
  - How it works:
      - guide/index.md
      - guide/trees.md
      - guide/forests.md
      - guide/adaboost.md
      - guide/boosting.md
      - guide/linear.md
      - guide/mixture.md
      - guide/kmeans.md
      - guide/pca.md
      - guide/eigenmaps.md
  - API:
      - api/boosting.md
      - api/trees.md
      - api/linear.md
      - api/mixture.md
      - api/unsupervised.md
      - api/functions.md
      - api/plot.md
      - api/dask.md
      - api/theory.md
  - limits.md
  - model-file.md
  - Benchmarks:
      - benchmarks.md
      - shapes.md
      - results/boosting.md
      - results/defaults.md
      - results/forests.md
      - results/trees.md
      - results/linear.md
      - results/mixture.md
      - results/clustering.md
      - results/embedding.md
      - results/explaining.md
      - results/uncertainty.md
      - results/command-line.md
      - results/dask.md
      - results/shapes.md
  - Development:
      - CONTRIBUTING.md
      - architecture.md
      - CHANGELOG.md
