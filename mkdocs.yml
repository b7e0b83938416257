site_name: Recidia
theme:
  name: material
  font: false
markdown_extensions: [tables, admonition, pymdownx.superfences]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - tutorial.md
  - Guides:
      - experiments.md
      - choosing.md
      - meaning.md
      - papers.md
      - cluster.md
      - plugins.md
  - Methods:
      - methods/comparison.md
      - methods/encoders.md
      - methods/classifiers.md
      - methods/survival.md
      - methods/bayesian.md
      - methods/metrics.md
      - methods/censoring.md
      - methods/audit.md
      - methods/explanations.md
  - Reference:
      - reference/study-file.md
      - reference/data-files.md
      - reference/command-line.md
      - reference/api.md
      - reference/report.md
      - reference/saved-format.md
  - benchmarks.md
  - architecture.md
  - changelog.md
