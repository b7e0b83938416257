site_name: Recidia
theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
markdown_extensions: [tables, admonition, attr_list, pymdownx.superfences]
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [framework, plugins]
          options:
            docstring_style: numpy
            extensions: [docs/hooks.py]
            docstring_section_style: list
            docstring_options: {warnings: false}
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            filters: ["!^_"]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Home: index.md
  - Tutorials:
      - tutorial.md
      - experiments.md
      - tutorials/case-records.md
  - Guides:
      - guides/reading-the-report.md
      - choosing.md
      - guides/revalidate.md
      - guides/scorecard.md
      - guides/sites.md
      - guides/ratios.md
      - guides/follow-up.md
      - guides/case-records.md
      - guides/using-a-model.md
      - meaning.md
      - cluster.md
      - papers.md
      - plugins.md
  - Methods:
      - methods/comparison.md
      - methods/metrics.md
      - methods/censoring.md
      - methods/audit.md
      - methods/encoders.md
      - methods/classifiers.md
      - methods/survival.md
      - methods/bayesian.md
      - methods/instruments.md
      - methods/explanations.md
  - Reference:
      - reference/glossary.md
      - reference/r-and-stata.md
      - reference/study-file.md
      - reference/data-files.md
      - reference/command-line.md
      - reference/report.md
      - reference/saved-format.md
      - reference/api.md
      - reference/components.md
      - reference/plugin-api.md
  - About:
      - benchmarks.md
      - architecture.md
      - changelog.md
