# yaml-language-server: $schema=schemas/pipeline.schema.json
name: nightly
parameters:
  tables: [orders, customers, audit_log]
activities:
  - name: each_table
    type: for_each
    items: "{{pipeline.parameters.tables}}"
    concurrency: 2
    activities:
      - name: wanted
        type: if_else
        condition: '{{item}} != "audit_log"'
        then:
          - name: copy
            type: dts_batch
            taskName: csv_to_lake
            retryPolicy: { maxRetries: 2, minRetryIntervalMillis: 1000 }
