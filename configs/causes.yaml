# Why a trial failed, as its logs show it. Where they show several causes, the earlier entry wins.
#   secondary:  may be merely the effect of a peer's death
#   survivable: healthy runs print such lines too, so one counts only where no metric follows it, and
#               the log ends on it or goes on to a traceback or a launcher's report of failure
#   warning:    what to say of a trial that shows it and still finishes
# Every pattern needs a literal part of seven bytes or more, or all logs are read more slowly.

- name: time_limit
  title: Time limit reached
  remedy: ask the scheduler for more time, or run fewer steps
  patterns: ['DUE TO TIME LIMIT', 'job killed: walltime', 'TERM_RUNLIMIT']

- name: gpu_hardware
  title: GPU hardware error
  remedy: take the host out of `servers`, and show its `nvidia-smi -q` and `dmesg` to its administrator
  patterns:
    - 'uncorrectable (?:ECC|NVLink) error'
    - 'cudaErrorECCUncorrectable|CUDA_ERROR_ECC_UNCORRECTABLE|CUDA_ERROR_NVLINK_UNCORRECTABLE'
    - 'NVRM: Xid'
    - 'fallen off the bus'
    - 'GPU is lost'
    - 'Unable to determine the device handle for GPU'

- name: docker_no_gpu_runtime
  title: The container engine has no GPU runtime
  remedy: install the NVIDIA Container Toolkit on the host and restart the engine, or use --cpu
  patterns:
    - 'could not select device driver'
    - '(?i)unknown (?:or invalid )?runtime (?:specified|name:) nvidia'
    - 'unresolvable CDI devices'
    - 'nvidia-container-runtime\S* executable file not found'
    - 'nvidia-container-cli: initialization error: load library failed'

- name: shm_too_small
  title: Shared memory too small
  remedy: add --shm-size=32g or --ipc=host to container_options, or use fewer data-loader workers
  patterns:
    - 'insufficient shared memory'
    - 'out of shared memory'
    - 'Error while creating shared memory segment'
    - 'unable to write to file </torch_'
    - '/dev/shm.*No space left on device'
    - 'No space left on device.*/dev/shm'
    - 'unable to allocate shared memory'

- &host_oom
  name: host_oom
  title: Host out of memory
  remedy: use fewer data-loader workers or smaller buffers, or raise the job's memory limit
  patterns:
    - '(?i)Detected \d+ oom.kill event'
    - '(?i)out of memory: Kill(?:ed)? process'
    - '\bOOMKilled\b[^":=]*$'
    - 'Exceeded job memory limit'
    - 'DefaultCPUAllocator: (?:can.t allocate|not enough) memory'
    - 'OOM when allocating tensor.*device:CPU:\d+ by allocator'
    - 'std::bad_alloc'
    - '\[Errno 12\] Cannot allocate memory'
    - 'DataLoader worker .* is killed by signal: Killed'
    - 'killed due to the node running low on memory'

- name: gpu_oom
  title: GPU out of memory
  remedy: lower batch_size; if a small one fails too, see whether something else uses the GPU
  # Not the allocator's "ran out of memory" or CUDA_ERROR_OUT_OF_MEMORY, after which TensorFlow goes on.
  patterns:
    - 'ResourceExhaustedError'
    - 'OOM when allocating tensor'
    - 'RESOURCE_EXHAUSTED: Out of memory'
    - 'torch\.(?:cuda\.)?OutOfMemoryError'
    - '(?:CUDA|HIP) out of memory'
    - '(?:CUDA|HIP) error: out of memory'
    - '(?i)cuda (?:failure|runtime error)\b.*out of memory'
    - 'cudaMalloc (?:retry )?failed: out of memory'
    - 'cudaErrorMemoryAllocation'
    - 'Out of memory error on GPU'
    - '(?:Error|Internal|INTERNAL): .*(?:CUDA_ERROR_OUT_OF_MEMORY|CUDA.*Status: out of memory)'
  unless:
    - '(?i)attempting to recover|retrying|skipping batch'
    - 'Too many open files|No space left on device'
    - '\b(?:except|raise) '

- <<: *host_oom  # below gpu_oom, which Paddle also raises as a MemoryError
  patterns: ['(?:^|\s|\._Array)MemoryError(?::|\s*$)']

- name: disk_full
  title: Disk full
  remedy: free space on the host, or write checkpoints and caches to a larger disk
  survivable: true
  patterns: ['No space left on device', 'Disk quota exceeded']

- name: driver_mismatch
  title: GPU driver does not suit the CUDA version
  remedy: use an image built for this driver and GPU, or update the driver and reboot the host
  survivable: true
  patterns:
    - 'CUDA driver version is insufficient'
    - '(?i)Driver/library version mismatch'
    - 'NVIDIA driver on your system is too old'
    - 'kernel version \S+ does not match DSO version'
    - 'CUDA_ERROR_SYSTEM_DRIVER_MISMATCH|CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE'
    - 'unsupported display driver / cuda driver combination'
    - 'forward compatibility was attempted on non supported HW'
    - 'unsatisfied condition: cuda>='
    - 'PTX was compiled with an unsupported toolchain'
    - 'no kernel image is available for execution'

- name: cuda_library_error
  title: cuBLAS or cuDNN error
  remedy: often too little GPU memory, so lower batch_size; else check that cuDNN suits the framework
  survivable: true
  patterns:
    - 'CUBLAS_STATUS_[A-Z]'
    - 'CUDNN_STATUS_[A-Z]'
    - 'Failed to get convolution algorithm'
    - 'Blas \w+ launch failed'
  unless: ['_STATUS_SUCCESS\b[^A-Z]*$', 'Warning: Plan failed']

- name: address_in_use
  title: Port already in use
  remedy: pass {{port}} to the program instead of a fixed port, or stop what listens there
  survivable: true
  patterns: ['(?i)address already in use', 'EADDRINUSE', 'Could not start gRPC server']

- &nan_loss
  name: nan_loss
  title: The loss became NaN
  remedy: lower the learning rate or check the loss scaling
  patterns:
    - 'NanLossDuringTrainingError'
    - 'Model diverged with loss = NaN'
    - 'found NaN in local forward loss'
    - '(?i)Loss is nan, stopping'
    - 'Tensor had NaN values'

- name: missing_library
  title: Missing library or module
  remedy: install it in the image, or set LD_LIBRARY_PATH or PYTHONPATH under `env`
  survivable: true
  patterns:
    - 'cannot open shared object file'
    - 'error while loading shared libraries'
    - 'No module named'
    - 'ImportError: .*(?:undefined symbol|version .* not found)'
  # TensorFlow and NCCL try optional libraries, and say so.
  unless: ['dlerror|dso_loader|NCCL INFO|(?i:warn)|\(ignored\)|ld\.so: object']

- name: file_not_found
  title: File not found
  remedy: check the path, `workdir`, `mounts` and `upload`; the file must be on every host
  survivable: true
  patterns:
    - 'FileNotFoundError: '
    - 'No such file or directory'
    - 'command not found'
    - 'sh: (?:\d+: |line \d+: )?\S+: not found\s*$'
    - 'executable file not found'
    - 'NotFoundError: .*(?:Failed to find any matching files|No files matched)'
  unless: ['shared object file|dlerror|NCCL INFO|(?i:warn)|NUMA node|^df: ']

- name: nccl_timeout
  title: NCCL collective timed out
  remedy: see what the rank that did not time out was doing; TORCH_DISTRIBUTED_DEBUG=DETAIL names it
  secondary: true
  patterns:
    - 'aught collective operation timeout'
    - 'Some NCCL operations have failed or timed out.*(?i:timeout)'
    - 'ProcessGroupNCCL.s watchdog got stuck'
    - 'NCCL timeout in'

- &nccl_error
  name: nccl_error
  title: NCCL error
  remedy: set NCCL_DEBUG=INFO, and NCCL_SOCKET_IFNAME to the data network's interface
  secondary: true
  patterns:
    - 'NCCL [Ee]rror(?: in\b|:| \d|\(\d)'
    - 'NCCL failure'
    - 'nccl(?:System|Internal|Remote|UnhandledCuda)Error'
    - 'ncclInvalid(?:Usage|Argument)'
    - 'unhandled (?:system|cuda) error'
    - 'NCCL communicator was aborted'
    - '(?:ncclCommInitRank|ncclAllReduce|NCCL operation \S+) failed'
    - 'OP_REQUIRES failed at nccl_ops'

- <<: *nccl_error
  survivable: true
  patterns:
    - 'NCCL WARN .*(?:[Cc]onnect.* failed|Connection (?:closed|reset|refused)|completion.* with (?:error|status)|Duplicate GPU)'

- name: peer_lost
  title: Lost the connection to another process
  remedy: read the log of the process that ended first, and check the network between the hosts
  secondary: true
  survivable: true
  patterns:
    - 'Connection (?:reset|closed) by (?:remote )?peer'
    - 'UnavailableError: '
    - '(?:Unavailable|UNAVAILABLE): (?:Socket closed|OS Error|failed to connect)'
    - 'Horovod has been shut down'
    - '(?:ORTE|PRTE) has lost communication'
    - 'DistNetworkError'
    - 'RendezvousConnectionError'

- <<: *nan_loss
  secondary: true
  warning: the loss was NaN, and a job that computes NaNs may run at another speed
  patterns:
    # tf_cnn_benchmarks' loss column, after (jitter = 1.2) and a tab, or the spaces it became.
    - '\.\d\)\tnan\b'
    - '\.\d\) nan\b'
    - '\.\d\)  nan\b'
    - '\.\d\)   nan\b'
    - '\.\d\)\s*    nan\b'
    - '(?i)loss: nan\b'
    - '(?i)loss=nan\b'
    - '(?i)loss nan\b'
    - '(?i)loss [=:] nan\b'
    - '(?i)loss is nan\b'
    - '(?i)loss:  nan\b'
    - '(?i)loss:   nan\b'
    - '(?i)loss:\s*    nan\b'
    - '(?i)loss["'']: nan\b'
    - '(?i)loss["'']: ["'']nan\b'
    - 'number of nan iterations: +[1-9]'
  # Averages over no validation batches.
  unless: ['(?i)\b(?:val|eval)[._]loss\W+nan']
