"""Turn exhibits and pages into files, a site and a paper."""
