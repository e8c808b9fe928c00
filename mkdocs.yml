site_name: fairbound
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
nav:
  - index.md
  - tutorial.md
  - metrics.md
  - training.md
  - guarantees.md
  - auditing.md
  - reviews.md
  - comparing.md
  - deploying.md
  - large-data.md
  - command-line.md
  - too-relaxed.md
  - preference.md
  - benchmarks.md
  - reference.md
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
            filters: ["!^_", "!^(noting|prepare|for_columns|unconstrained|get_metadata_routing|oracle|cross_fit|can_cross_fit|can_rerank|needs_validation|is_pretrained|on_features|reads_table|fitted_|aim|training_objective|pins|terms|counted|unconstrained_counted)$"]
            inherited_members: true
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
