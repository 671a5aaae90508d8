<?xml version="1.0"?>
<robot name="bisam">
  <!-- Written by scripts/build_urdf.py. A reconstruction: see docs/robot.md. -->
  <material name="shell">
    <color rgba="0.93 0.52 0.14 1" />
  </material>
  <material name="metal">
    <color rgba="0.78 0.80 0.84 1" />
  </material>
  <material name="dark">
    <color rgba="0.20 0.22 0.26 1" />
  </material>
  <link name="chest">
    <inertial>
      <origin xyz="0.0675 0 -0.054857207" />
      <mass value="3.4" />
      <inertia ixx="0.027376567" ixy="0" ixz="0" iyy="0.0249652219" iyz="0" izz="0.0112655117" />
    </inertial>
    <visual>
      <origin xyz="0.0675 0 -0.005" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.098" length="0.125" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0.0675 0 -0.005" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.098" length="0.125" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0.0675 0 -0.132" rpy="0 0 0" />
      <geometry>
        <box size="0.125 0.13 0.15" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0.0675 0 -0.132" rpy="0 0 0" />
      <geometry>
        <box size="0.125 0.13 0.15" />
      </geometry>
    </collision>
  </link>
  <link name="abdomen">
    <inertial>
      <origin xyz="-0.0675 0 -0.054857207" />
      <mass value="3.2" />
      <inertia ixx="0.0257661807" ixy="0" ixz="0" iyy="0.0234966795" iyz="0" izz="0.0106028345" />
    </inertial>
    <visual>
      <origin xyz="-0.0675 0 -0.005" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.098" length="0.125" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="-0.0675 0 -0.005" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.098" length="0.125" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="-0.0675 0 -0.132" rpy="0 0 0" />
      <geometry>
        <box size="0.125 0.13 0.15" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="-0.0675 0 -0.132" rpy="0 0 0" />
      <geometry>
        <box size="0.125 0.13 0.15" />
      </geometry>
    </collision>
  </link>
  <joint name="spine_roll" type="revolute">
    <parent link="chest" />
    <child link="abdomen" />
    <origin xyz="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.35" upper="0.35" effort="60" velocity="3" />
  </joint>
  <link name="front_gimbal">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.35" />
      <inertia ixx="0.00085176" ixy="0" ixz="0" iyy="0.00085176" iyz="0" izz="0.00085176" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.078" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.078" />
      </geometry>
    </collision>
  </link>
  <link name="shoulders">
    <inertial>
      <origin xyz="0.145400116 0 0" />
      <mass value="2.5" />
      <inertia ixx="0.0091576989" ixy="0" ixz="0" iyy="0.0108150443" iyz="0" izz="0.0121350404" />
    </inertial>
    <visual>
      <origin xyz="0.11 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.088" length="0.15" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0.11 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.088" length="0.15" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0.185 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.088" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0.16 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.04" length="0.22" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <joint name="spine_front_yaw" type="revolute">
    <parent link="chest" />
    <child link="front_gimbal" />
    <origin xyz="0.16 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-0.45" upper="0.45" effort="60" velocity="3" />
  </joint>
  <joint name="spine_front_pitch" type="revolute">
    <parent link="front_gimbal" />
    <child link="shoulders" />
    <origin xyz="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.35" upper="0.35" effort="60" velocity="3" />
  </joint>
  <link name="rear_gimbal">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.35" />
      <inertia ixx="0.00085176" ixy="0" ixz="0" iyy="0.00085176" iyz="0" izz="0.00085176" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.078" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.078" />
      </geometry>
    </collision>
  </link>
  <link name="pelvis">
    <inertial>
      <origin xyz="-0.147045244 0 0.000471113748" />
      <mass value="2.9" />
      <inertia ixx="0.0105924738" ixy="0" ixz="0.000236295953" iyy="0.0133793336" iyz="0" izz="0.0148284339" />
    </inertial>
    <visual>
      <origin xyz="-0.11 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.088" length="0.15" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="-0.11 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.088" length="0.15" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="-0.185 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.088" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="-0.16 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.04" length="0.22" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="-0.32 0 0.05" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.012" length="0.16" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <joint name="spine_rear_yaw" type="revolute">
    <parent link="abdomen" />
    <child link="rear_gimbal" />
    <origin xyz="-0.16 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-0.45" upper="0.45" effort="60" velocity="3" />
  </joint>
  <joint name="spine_rear_pitch" type="revolute">
    <parent link="rear_gimbal" />
    <child link="pelvis" />
    <origin xyz="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.35" upper="0.35" effort="60" velocity="3" />
  </joint>
  <link name="head">
    <inertial>
      <origin xyz="0.0150962064 0 0.0939766153" />
      <mass value="0.7" />
      <inertia ixx="0.00151449118" ixy="0" ixz="-0.000244929806" iyy="0.00224094817" iyz="0" izz="0.0014037136" />
    </inertial>
    <visual>
      <origin xyz="-0.015 0 0.045" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.034" length="0.11" />
      </geometry>
      <material name="dark" />
    </visual>
    <visual>
      <origin xyz="0.01 0 0.115" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.056" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0.01 0 0.115" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.056" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0.075 0 0.098" rpy="0 0 0" />
      <geometry>
        <box size="0.1 0.058 0.048" />
      </geometry>
      <material name="dark" />
    </visual>
    <visual>
      <origin xyz="-0.008 -0.034 0.17" rpy="0 0 0" />
      <geometry>
        <box size="0.014 0.028 0.05" />
      </geometry>
      <material name="dark" />
    </visual>
    <visual>
      <origin xyz="-0.008 0.034 0.17" rpy="0 0 0" />
      <geometry>
        <box size="0.014 0.028 0.05" />
      </geometry>
      <material name="dark" />
    </visual>
  </link>
  <joint name="head_mount" type="fixed">
    <parent link="shoulders" />
    <child link="head" />
    <origin xyz="0.225 0 0.035" />
  </joint>
  <link name="lf_hip">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.6" />
      <inertia ixx="0.00068685" ixy="0" ixz="0" iyy="0.0008112" iyz="0" izz="0.00068685" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.075" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.075" />
      </geometry>
    </collision>
  </link>
  <link name="lf_thigh">
    <inertial>
      <origin xyz="0 0 -0.0621380878" />
      <mass value="0.9" />
      <inertia ixx="0.00559102758" ixy="0" ixz="0" iyy="0.00559708081" iyz="0" izz="0.000627324791" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.058 0.0406 0.23" />
      </geometry>
      <material name="metal" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.058 0.0406 0.23" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.04176" length="0.0841" />
      </geometry>
      <material name="metal" />
    </visual>
  </link>
  <link name="lf_shank">
    <inertial>
      <origin xyz="0 0 -0.0724774137" />
      <mass value="0.55" />
      <inertia ixx="0.00334495358" ixy="0" ixz="0" iyy="0.00335368399" iyz="0" izz="0.000168045699" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.04 0.028 0.23" />
      </geometry>
      <material name="metal" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.04 0.028 0.23" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0288" length="0.058" />
      </geometry>
      <material name="metal" />
    </visual>
  </link>
  <link name="lf_cannon">
    <inertial>
      <origin xyz="0 0 -0.0246973608" />
      <mass value="0.25" />
      <inertia ixx="0.000266868602" ixy="0" ixz="0" iyy="0.000266902927" iyz="0" izz="3.5639515e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.0475" rpy="0 0 0" />
      <geometry>
        <box size="0.026 0.0182 0.095" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.0475" rpy="0 0 0" />
      <geometry>
        <box size="0.026 0.0182 0.095" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.01872" length="0.0377" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="lf_foot">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.1" />
      <inertia ixx="2.5e-05" ixy="0" ixz="0" iyy="2.5e-05" iyz="0" izz="2.5e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
    </collision>
  </link>
  <joint name="lf_hip_roll" type="revolute">
    <parent link="shoulders" />
    <child link="lf_hip" />
    <origin xyz="0.16 0.15 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.5" upper="0.7" effort="60" velocity="6" />
  </joint>
  <joint name="lf_hip_pitch" type="revolute">
    <parent link="lf_hip" />
    <child link="lf_thigh" />
    <origin xyz="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.7" upper="2.3" effort="60" velocity="6" />
  </joint>
  <joint name="lf_knee" type="revolute">
    <parent link="lf_thigh" />
    <child link="lf_shank" />
    <origin xyz="0 0 -0.23" />
    <axis xyz="0 1 0" />
    <limit lower="-2.95" upper="-0.1" effort="60" velocity="6" />
  </joint>
  <joint name="lf_ankle" type="revolute">
    <parent link="lf_shank" />
    <child link="lf_cannon" />
    <origin xyz="0 0 -0.23" />
    <axis xyz="0 1 0" />
    <limit lower="-0.5" upper="2" effort="40" velocity="6" />
  </joint>
  <joint name="lf_foot_mount" type="fixed">
    <parent link="lf_cannon" />
    <child link="lf_foot" />
    <origin xyz="0 0 -0.12" />
  </joint>
  <link name="rf_hip">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.6" />
      <inertia ixx="0.00068685" ixy="0" ixz="0" iyy="0.0008112" iyz="0" izz="0.00068685" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.075" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.075" />
      </geometry>
    </collision>
  </link>
  <link name="rf_thigh">
    <inertial>
      <origin xyz="0 0 -0.0621380878" />
      <mass value="0.9" />
      <inertia ixx="0.00559102758" ixy="0" ixz="0" iyy="0.00559708081" iyz="0" izz="0.000627324791" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.058 0.0406 0.23" />
      </geometry>
      <material name="metal" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.058 0.0406 0.23" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.04176" length="0.0841" />
      </geometry>
      <material name="metal" />
    </visual>
  </link>
  <link name="rf_shank">
    <inertial>
      <origin xyz="0 0 -0.0724774137" />
      <mass value="0.55" />
      <inertia ixx="0.00334495358" ixy="0" ixz="0" iyy="0.00335368399" iyz="0" izz="0.000168045699" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.04 0.028 0.23" />
      </geometry>
      <material name="metal" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.04 0.028 0.23" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0288" length="0.058" />
      </geometry>
      <material name="metal" />
    </visual>
  </link>
  <link name="rf_cannon">
    <inertial>
      <origin xyz="0 0 -0.0246973608" />
      <mass value="0.25" />
      <inertia ixx="0.000266868602" ixy="0" ixz="0" iyy="0.000266902927" iyz="0" izz="3.5639515e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.0475" rpy="0 0 0" />
      <geometry>
        <box size="0.026 0.0182 0.095" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.0475" rpy="0 0 0" />
      <geometry>
        <box size="0.026 0.0182 0.095" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.01872" length="0.0377" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="rf_foot">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.1" />
      <inertia ixx="2.5e-05" ixy="0" ixz="0" iyy="2.5e-05" iyz="0" izz="2.5e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
    </collision>
  </link>
  <joint name="rf_hip_roll" type="revolute">
    <parent link="shoulders" />
    <child link="rf_hip" />
    <origin xyz="0.16 -0.15 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.7" upper="0.5" effort="60" velocity="6" />
  </joint>
  <joint name="rf_hip_pitch" type="revolute">
    <parent link="rf_hip" />
    <child link="rf_thigh" />
    <origin xyz="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.7" upper="2.3" effort="60" velocity="6" />
  </joint>
  <joint name="rf_knee" type="revolute">
    <parent link="rf_thigh" />
    <child link="rf_shank" />
    <origin xyz="0 0 -0.23" />
    <axis xyz="0 1 0" />
    <limit lower="-2.95" upper="-0.1" effort="60" velocity="6" />
  </joint>
  <joint name="rf_ankle" type="revolute">
    <parent link="rf_shank" />
    <child link="rf_cannon" />
    <origin xyz="0 0 -0.23" />
    <axis xyz="0 1 0" />
    <limit lower="-0.5" upper="2" effort="40" velocity="6" />
  </joint>
  <joint name="rf_foot_mount" type="fixed">
    <parent link="rf_cannon" />
    <child link="rf_foot" />
    <origin xyz="0 0 -0.12" />
  </joint>
  <link name="lh_hip">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.6" />
      <inertia ixx="0.00068685" ixy="0" ixz="0" iyy="0.0008112" iyz="0" izz="0.00068685" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.075" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.075" />
      </geometry>
    </collision>
  </link>
  <link name="lh_thigh">
    <inertial>
      <origin xyz="0 0 -0.0621380878" />
      <mass value="0.9" />
      <inertia ixx="0.00559102758" ixy="0" ixz="0" iyy="0.00559708081" iyz="0" izz="0.000627324791" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.058 0.0406 0.23" />
      </geometry>
      <material name="metal" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.058 0.0406 0.23" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.04176" length="0.0841" />
      </geometry>
      <material name="metal" />
    </visual>
  </link>
  <link name="lh_shank">
    <inertial>
      <origin xyz="0 0 -0.0724774137" />
      <mass value="0.55" />
      <inertia ixx="0.00334495358" ixy="0" ixz="0" iyy="0.00335368399" iyz="0" izz="0.000168045699" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.04 0.028 0.23" />
      </geometry>
      <material name="metal" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.04 0.028 0.23" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0288" length="0.058" />
      </geometry>
      <material name="metal" />
    </visual>
  </link>
  <link name="lh_cannon">
    <inertial>
      <origin xyz="0 0 -0.0246973608" />
      <mass value="0.25" />
      <inertia ixx="0.000266868602" ixy="0" ixz="0" iyy="0.000266902927" iyz="0" izz="3.5639515e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.0475" rpy="0 0 0" />
      <geometry>
        <box size="0.026 0.0182 0.095" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.0475" rpy="0 0 0" />
      <geometry>
        <box size="0.026 0.0182 0.095" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.01872" length="0.0377" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="lh_foot">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.1" />
      <inertia ixx="2.5e-05" ixy="0" ixz="0" iyy="2.5e-05" iyz="0" izz="2.5e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
    </collision>
  </link>
  <joint name="lh_hip_roll" type="revolute">
    <parent link="pelvis" />
    <child link="lh_hip" />
    <origin xyz="-0.16 0.15 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.5" upper="0.7" effort="60" velocity="6" />
  </joint>
  <joint name="lh_hip_pitch" type="revolute">
    <parent link="lh_hip" />
    <child link="lh_thigh" />
    <origin xyz="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-2.3" upper="0.7" effort="60" velocity="6" />
  </joint>
  <joint name="lh_knee" type="revolute">
    <parent link="lh_thigh" />
    <child link="lh_shank" />
    <origin xyz="0 0 -0.23" />
    <axis xyz="0 1 0" />
    <limit lower="0.1" upper="2.95" effort="60" velocity="6" />
  </joint>
  <joint name="lh_ankle" type="revolute">
    <parent link="lh_shank" />
    <child link="lh_cannon" />
    <origin xyz="0 0 -0.23" />
    <axis xyz="0 1 0" />
    <limit lower="-2" upper="0.5" effort="40" velocity="6" />
  </joint>
  <joint name="lh_foot_mount" type="fixed">
    <parent link="lh_cannon" />
    <child link="lh_foot" />
    <origin xyz="0 0 -0.12" />
  </joint>
  <link name="rh_hip">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.6" />
      <inertia ixx="0.00068685" ixy="0" ixz="0" iyy="0.0008112" iyz="0" izz="0.00068685" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.075" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.075" />
      </geometry>
    </collision>
  </link>
  <link name="rh_thigh">
    <inertial>
      <origin xyz="0 0 -0.0621380878" />
      <mass value="0.9" />
      <inertia ixx="0.00559102758" ixy="0" ixz="0" iyy="0.00559708081" iyz="0" izz="0.000627324791" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.058 0.0406 0.23" />
      </geometry>
      <material name="metal" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.058 0.0406 0.23" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.04176" length="0.0841" />
      </geometry>
      <material name="metal" />
    </visual>
  </link>
  <link name="rh_shank">
    <inertial>
      <origin xyz="0 0 -0.0724774137" />
      <mass value="0.55" />
      <inertia ixx="0.00334495358" ixy="0" ixz="0" iyy="0.00335368399" iyz="0" izz="0.000168045699" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.04 0.028 0.23" />
      </geometry>
      <material name="metal" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.115" rpy="0 0 0" />
      <geometry>
        <box size="0.04 0.028 0.23" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0288" length="0.058" />
      </geometry>
      <material name="metal" />
    </visual>
  </link>
  <link name="rh_cannon">
    <inertial>
      <origin xyz="0 0 -0.0246973608" />
      <mass value="0.25" />
      <inertia ixx="0.000266868602" ixy="0" ixz="0" iyy="0.000266902927" iyz="0" izz="3.5639515e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.0475" rpy="0 0 0" />
      <geometry>
        <box size="0.026 0.0182 0.095" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.0475" rpy="0 0 0" />
      <geometry>
        <box size="0.026 0.0182 0.095" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.01872" length="0.0377" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="rh_foot">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.1" />
      <inertia ixx="2.5e-05" ixy="0" ixz="0" iyy="2.5e-05" iyz="0" izz="2.5e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
      <material name="dark" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
    </collision>
  </link>
  <joint name="rh_hip_roll" type="revolute">
    <parent link="pelvis" />
    <child link="rh_hip" />
    <origin xyz="-0.16 -0.15 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.7" upper="0.5" effort="60" velocity="6" />
  </joint>
  <joint name="rh_hip_pitch" type="revolute">
    <parent link="rh_hip" />
    <child link="rh_thigh" />
    <origin xyz="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-2.3" upper="0.7" effort="60" velocity="6" />
  </joint>
  <joint name="rh_knee" type="revolute">
    <parent link="rh_thigh" />
    <child link="rh_shank" />
    <origin xyz="0 0 -0.23" />
    <axis xyz="0 1 0" />
    <limit lower="0.1" upper="2.95" effort="60" velocity="6" />
  </joint>
  <joint name="rh_ankle" type="revolute">
    <parent link="rh_shank" />
    <child link="rh_cannon" />
    <origin xyz="0 0 -0.23" />
    <axis xyz="0 1 0" />
    <limit lower="-2" upper="0.5" effort="40" velocity="6" />
  </joint>
  <joint name="rh_foot_mount" type="fixed">
    <parent link="rh_cannon" />
    <child link="rh_foot" />
    <origin xyz="0 0 -0.12" />
  </joint>
</robot>
