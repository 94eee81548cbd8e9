# A lab in Ansible's YAML. lab.ini says the same, and from_file.py loads either.
all:
  vars:
    ansible_user: admin
    ansible_become: true
    tfgpu_tensorflow: "2.19"
  children:
    classroom:
      hosts:
        ws[01:12].example.org:
      vars:
        tfgpu_packages: [pandas, scikit-learn]
    research:
      hosts:
        titan:
          ansible_host: 192.0.2.10
          ansible_port: 2222
        thesis.example.org:
          tfgpu_tensorflow: "2.10"
