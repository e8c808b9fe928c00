site_name: fairbound
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - tutorial.md
  - choosing.md
  - boosted.md
  - guarantee.md
  - audit.md
  - worked-audits.md
  - validation.md
  - comparing.md
  - lending.md
  - shipping.md
  - monitoring.md
  - command-line.md
  - input-files.md
  - model-format.md
  - fairlearn.md
  - dask.md
  - too-relaxed.md
  - baselines.md
  - preference.md
  - benchmarks.md
  - architecture.md
  - reference.md
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            filters: ["!^_", "!^(noting|prepare|family|on_features|reads_table|fitted_|aim)$"]
            inherited_members: true
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
