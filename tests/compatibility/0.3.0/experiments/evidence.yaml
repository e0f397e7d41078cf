# A corrected number, one in doubt, and one that is withheld.
servers: [h1]
image: sweep-test
env:
  CUDA_VISIBLE_DEVICES: "2,3"
  PATH: {prepend: /opt/bin}
command: |
  echo "dropped {{dropped}}"
  for time in 900 100 100 100; do echo "took $time ms"; done
parameters:
  batch_size: 32
  dropped: [0, 1, 9]
metrics:
  - name: step_time
    unit: ms
    measures: step_time
    regex: 'took %{NUMBER} ms'
    over_time: mean
    per: job
    clues: {lost: 'dropped (\d+)'}
    checks:
      - {if: lost > 5, withhold: most batches were dropped}
      - {if: lost > 0, doubt: some batches were dropped}
