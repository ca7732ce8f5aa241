# Publishes this study on GitHub Pages at each push. The study's folder must be the top of the
# repository. First set Settings > Pages > Source to "GitHub Actions".
name: Pages

env:
  # Where to install rlreport from, since it is not on PyPI: git+https://ADDRESS@COMMIT, or the
  # path of a wheel that you commit.
  RLREPORT: INSTALLED_FROM

on:
  push:
    branches: [main, master]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  report:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install pandoc, which makes the paper
        run: sudo apt-get update && sudo apt-get install -y pandoc
      - name: Install rlreport, and whatever requirements.txt lists
        run: |
          python -m pip install "${RLREPORT:?set it at the top of .github/workflows/pages.yml}"
          if [ -f requirements.txt ]; then python -m pip install -r requirements.txt; fi
      - name: Train, plot and build the site
        run: rlreport report --strict
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site

  deploy:
    needs: report
    runs-on: ubuntu-latest
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
