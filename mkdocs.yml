# `rlreport site` expands the macros in docs/, adds the study's pages and figures, and builds the
# result with this configuration into site/. Once it has run, plain `mkdocs build` and
# `zensical build` work too; they write to `site_dir` below and leave site/ alone.
INHERIT: .rlreport/site/study.yml # the study's title and navigation
docs_dir: .rlreport/site/docs
site_dir: .rlreport/site/built

strict: true
use_directory_urls: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /figures/
exclude_docs: |
  /assets/**/*.map
  /assets/javascripts/lunr/

theme:
  name: material
  font: false
  favicon: assets/icon.svg
  icon:
    logo: material/graph-outline
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.prune
    - navigation.sections
    - navigation.tabs
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle:
        icon: material/weather-night
        name: Switch to the dark theme
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle:
        icon: material/white-balance-sunny
        name: Switch to the light theme

extra_css:
  - assets/frame.css
  - assets/exhibits.css
  - theory/theory.css

extra_javascript:
  - assets/exhibits.js

extra:
  generator: false
  polyfills: [assets/iframe-worker.js, assets/search-on-demand.js] # These run before the theme's.
  # The tabs that follow the results. Each pattern adds the pages that it is the first to match.
  contents:
    Theory:
      - theory/problem.md
      - theory/bellman.md
      - theory/dynamic-programming.md
      - theory/mc-prediction.md
      - theory/mc-control.md
      - theory/side-by-side.md
      - theory/td-to-mc.md
      - theory/environments.md
      - theory/*.md
    Playground: [playground/index.md, playground/dp.md, playground/learn.md, playground/*.md]
    Manual:
      - manual/quick-start.md
      - tutorial.md
      - manual/study-file.md
      - manual/own-tasks.md
      - manual/own-algorithms.md
      - manual/checking.md
      - manual/own-figures.md
      - manual/commands.md
      - manual/data.md
      - manual/scoring.md
      - manual/citing.md
      - manual/pages.md
      - manual/notebooks.md
      - manual/environments.md
      - manual/solvers.md
      - manual/learners.md
      - manual/benchmarks.md
      - manual/*.md
    API:
      - api/index.md
      - api/mdp.md
      - api/envs.md
      - api/dp.md
      - api/montecarlo.md
      - api/td.md
      - api/estimated.md
      - api/learning.md
      - api/checking.md
      - api/scoring.md
      - api/stats.md
      - api/results.md
      - api/*.md

markdown_extensions: # The paper is read with these too.
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - tables
  - toc:
      permalink: true
      title: On this page
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.details
  - pymdownx.highlight:
      linenums_style: pymdownx-inline
      pygments_lang_class: true
  - pymdownx.superfences
  - rlreport.publish.writeup.extension

plugins:
  - offline
  - search:
      pipeline: [] # The usual list of words to ignore has "off", "on" and "every".
      separator: '[\s\-,:;!?=()\[\]"“”/]+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [rlreport.publish.site.examples]
            filters: ["!^_"]
            heading_level: 2
            line_length: 1000 # signatures wrap in the browser, so no formatter is run
            members_order: [__all__, source]
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
