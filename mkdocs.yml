site_name: tunery
site_description: Tune the parameters of algorithms, with sound statistics.
use_directory_urls: false  # so that the built site also works from the file system

theme:
  name: material
  font: false  # load no web fonts
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs]
  palette:
    primary: blue grey
extra_css: [stylesheets/extra.css]

exclude_docs: |
  hooks/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks:
  - docs/hooks/reference.py
  - docs/hooks/tables.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false  # functions document the keys of **overrides as arguments
            extensions: [docs/hooks/attributes.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - admonition
  - attr_list
  - def_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

nav:
  - Home:
      - index.md
      - getting-started.md
  - How-to guides:
      - how-to/tune-a-function.md
      - how-to/tune-a-program.md
      - how-to/irace-and-aclib.md
      - how-to/resume-and-read-results.md
      - how-to/compare-tuners.md
      - how-to/parameter-importance.md
      - how-to/several-objectives.md
      - how-to/ask-and-tell.md
      - how-to/cluster.md
      - how-to/write-a-tuner.md
      - how-to/model-based-tuner.md
      - how-to/write-a-target.md
      - how-to/extend-results.md
  - Concepts:
      - concepts/budgets.md
      - concepts/failures.md
      - concepts/final-test.md
      - concepts/comparison-statistics.md
      - concepts/resuming.md
      - concepts/plugins.md
      - concepts/architecture.md
      - concepts/glossary.md
  - Algorithms:
      - algorithms/index.md
      - algorithms/auto.md
      - algorithms/iterated-race.md
      - algorithms/paramils.md
      - algorithms/evoca.md
      - algorithms/classic-tuners.md
      - algorithms/doe.md
      - algorithms/per-instance.md
      - algorithms/sensitivity.md
      - algorithms/external-tuners.md
      - Bundled targets:
          - algorithms/acs-tsp.md
          - algorithms/aco-tsp.md
          - algorithms/pa-cga.md
          - algorithms/research-scenarios.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/which-tuner.md
      - benchmarks/overhead.md
      - benchmarks/parallel.md
      - benchmarks/kernels.md
      - benchmarks/capping.md
      - benchmarks/irace-fidelity.md
  - Studies:
      - studies/index.md
      - studies/doe-acs.md
      - studies/pa-cga-sensitivity.md
      - studies/robust-settings.md
      - studies/time-limits.md
      - studies/tuner-setups.md
  - Reference:
      - reference/commands.md
      - reference/options.md
      - reference/scenarios.md
      - reference/spaces.md
      - reference/programs.md
      - reference/irace-and-aclib.md
      - reference/results.md
      - reference/api.md
      - reference/sdk.md
      - reference/conformance.md
      - reference/limits.md
