site_name: qkcore
theme:
  name: readthedocs
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_root_heading: true, show_root_full_path: false, show_source: false, heading_level: 3}
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Quick start: index.md
  - Concepts:
      - circuits.md
      - kernels.md
      - models.md
      - training.md
      - diagnostics.md
      - importing.md
  - Backends:
      - backends/index.md
      - native.md
      - backends/pennylane.md
      - backends/qiskit.md
      - backends/ibm.md
      - backends/cirq.md
      - backends/braket.md
      - hardware.md
      - scale.md
      - plugins.md
  - Noise studies:
      - noise.md
      - repair.md
      - mitigation.md
      - reconcile.md
      - studies.md
  - Encodings and published work:
      - encodings.md
      - papers/index.md
      - papers/kurt.md
      - papers/jha-encodings.md
      - papers/jha-reservoir.md
      - papers/iqp.md
      - papers/covariant.md
  - Reference:
      - cli.md
      - config.md
      - data.md
      - api.md
      - migrating.md
      - formats.md
      - architecture.md
      - benchmarks.md
