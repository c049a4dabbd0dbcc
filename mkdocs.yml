site_name: wherenext
site_dir: build/manual
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # It would be loaded from the network.
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
nav:
  - index.md
  - Tutorials: [tutorial.md, tutorial-lakes.md, tutorial-survey.md, own-strategy.md]
  - Using it: [concepts.md, targets.md, lab-files.md, layers.md, areas.md, field.md, web.md, surveys.md, reference.md]
  - Methods: [auto.md, owl.md, diffvas.md, benchmarks.md]
  - Developing: [architecture.md, contributing.md]
