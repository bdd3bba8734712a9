site_name: tipwatch
site_description: Is cooperation in this population about to collapse, and how sure can anyone be?
site_dir: build/site
use_directory_urls: false

theme:
  name: readthedocs
  navigation_depth: 3

nav:
  - index.md
  - Tutorials:
      - tutorial-own-model.md
      - tutorial-network.md
      - tutorial-spreadsheet.md
      - tutorial-intervention.md
  - How to:
      - own-model.md
      - evolution.md
      - models.md
      - changing-networks.md
      - risk.md
      - public-goods-model.md
      - populations.md
      - indicators.md
      - learning.md
      - sweeps.md
      - input-files.md
      - stored-formats.md
      - command-line.md
      - app.md
      - seeds.md
  - Evidence:
      - risk-evidence.md
      - error-rates.md
      - transition-risk.md
      - classic-results.md
      - graph-games.md
      - public-goods.md
      - lotka-volterra.md
      - performance.md
      - comparison.md
  - Reference:
      - api.md
      - architecture.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: public
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            inherited_members: true
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
