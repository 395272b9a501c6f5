# Every figure comes from the stores, so scrape one process, or the address in front of them all.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: stampede
    metrics_path: /api/admin/metrics
    authorization:
      credentials_file: admin_token
    static_configs:
      - targets: ["127.0.0.1:3000"]
