#!/usr/bin/env bash
# As root, on a machine with no Slurm of its own: start a one-node cluster on loopback, for
# test_slurm.py. Its two "GPUs" are placeholders, which tests/pretend_gpu makes jobs believe in.
set -euo pipefail
if [ -e /etc/slurm/slurm.conf ] && ! grep -q ClusterName=papflow /etc/slurm/slurm.conf; then
    echo "This machine has a Slurm configuration already." >&2
    exit 1
fi
command -v slurmctld >/dev/null || apt-get install -y slurm-wlm munge
mkdir -p /var/spool/slurmctld /var/spool/slurmd
install -d -o munge /run/munge
cat >/etc/slurm/slurm.conf <<END
ClusterName=papflow
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=64000 Gres=gpu:2
PartitionName=cards Nodes=localhost Default=YES State=UP
END
printf 'Name=gpu File=/dev/%s\n' null zero >/etc/slurm/gres.conf
pgrep -x munged >/dev/null || runuser -u munge -- munged
slurmctld
slurmd -N localhost
