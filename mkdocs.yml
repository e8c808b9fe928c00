site_name: fairbound
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
nav:
  - Start:
      - Overview: index.md
      - gallery.md
  - Audit decisions:
      - audit.md
      - reviews.md
      - databases.md
      - worked-audits.md
      - intervals.md
  - Train a fair model:
      - tutorial.md
      - choosing.md
      - guarantee.md
      - boosted.md
      - classes-and-amounts.md
      - existing-scores.md
      - pipelines.md
      - dask.md
      - fairlearn.md
  - Replace a model in use:
      - lending.md
      - comparing.md
      - validation.md
  - Ship and watch it:
      - shipping.md
      - monitoring.md
      - model-format.md
  - Reproduce the papers:
      - baselines.md
      - too-relaxed.md
      - preference.md
  - Look up:
      - faq.md
      - glossary.md
      - command-line.md
      - input-files.md
      - reference.md
      - benchmarks.md
      - architecture.md
      - method.md
      - Changelog: changelog.md
markdown_extensions:
  - pymdownx.snippets:
      base_path: !relative $config_dir
      check_paths: true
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
            filters: ["!^_", "!^(noting|prepare|for_columns|unconstrained|get_metadata_routing|oracle|cross_fit|can_cross_fit|needs_validation|is_pretrained|on_features|reads_table|fitted_|aim|training_objective|pins|terms|counted|unconstrained_counted)$"]
            inherited_members: true
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
