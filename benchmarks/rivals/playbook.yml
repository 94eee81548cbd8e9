# The stack of benchmarks/fleet.py. `mirror`, `files` and `bashrc_block` come from the inventory.
- name: TensorFlow with CUDA on the system
  hosts: lab
  become: true
  gather_facts: false
  vars:
    cuda: /usr/local/cuda-12.4

  tasks:
    - name: Driver, compilers and venv
      ansible.builtin.apt:
        name:
          - linux-headers-generic
          - nvidia-driver-580-open
          - nvidia-modprobe
          - gcc-12
          - g++-12
          - python3-venv
          - python3-packaging
        install_recommends: false

    - name: Keep nouveau off the card
      ansible.builtin.copy:
        src: "{{ files }}/tfgpu-nouveau.conf"
        dest: /etc/modprobe.d/tfgpu-nouveau.conf
        mode: "0644"
      notify: Rebuild the initramfs

    - name: No unattended driver upgrades, and the login profile
      ansible.builtin.copy:
        src: "{{ files }}/{{ item | basename }}"
        dest: "{{ item }}"
        mode: "0644"
      loop:
        - /etc/apt/apt.conf.d/52tfgpu-driver
        - /etc/profile.d/tfgpu-cuda-toolkit.sh
        - /etc/profile.d/tfgpu-tf.sh

    - name: Profile of interactive shells
      ansible.builtin.blockinfile:
        path: /etc/bash.bashrc
        marker: "# {mark} tfgpu cuda-toolkit"
        block: "{{ bashrc_block }}"

    - name: Look for the toolkit
      ansible.builtin.stat:
        path: "{{ cuda }}/bin/nvcc"
        get_checksum: false
        get_mime: false
        get_attributes: false
      register: nvcc

    - name: CUDA
      when: not nvcc.stat.exists
      block:
        - name: Download the runfile
          ansible.builtin.get_url:
            url: "{{ mirror }}/cuda.run"
            dest: /root/cuda.run
            mode: "0700"
        - name: Install the toolkit
          ansible.builtin.shell: /root/cuda.run --silent --toolkit && rm /root/cuda.run

    - name: Default toolkit
      ansible.builtin.file:
        path: /usr/local/cuda
        src: "{{ cuda }}/"
        state: link

    - name: cuDNN
      ansible.builtin.unarchive:
        src: "{{ mirror }}/cudnn.tar"
        remote_src: true
        dest: "{{ cuda }}/targets/x86_64-linux"
        extra_opts: [--strip-components=1]
        creates: "{{ cuda }}/lib64/libcudnn.so.8.9.7"

    # ansible-core has no module for alternatives. That of community.general is one remote call too.
    - name: List the alternatives of gcc
      ansible.builtin.command: update-alternatives --list gcc
      register: alternatives
      changed_when: false
      failed_when: false

    - name: gcc alternative
      when: "'/usr/bin/gcc-12' not in alternatives.stdout_lines"
      ansible.builtin.command:
        cmd: update-alternatives --install /usr/bin/gcc gcc /usr/bin/gcc-12 40 --slave /usr/bin/g++ g++ /usr/bin/g++-12

    - name: TensorFlow
      ansible.builtin.pip:
        name: tensorflow==2.17.1
        virtualenv: /opt/tfgpu/envs/tf
        virtualenv_command: python3 -m venv
        extra_args: --disable-pip-version-check

  handlers:
    - name: Rebuild the initramfs
      ansible.builtin.command: update-initramfs -u
