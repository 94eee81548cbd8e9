# shellcheck shell=sh
smi=$(program nvidia-smi) || exit 0
run jobs '' within 10 "$smi" --query-compute-apps=gpu_uuid,pid,process_name --format=csv,noheader
